/* The man page and the shells' completions. A program of the build writes them from the tables of commands
 * and options; busmeter itself links none of this. */
#pragma once

#include <stdio.h>

void write_man_page(FILE *stream);
void write_bash_completion(FILE *stream);
void write_zsh_completion(FILE *stream);
void write_fish_completion(FILE *stream);
