/* Writers of the man page and the shells' completions. Only the build runs them; busmeter links none. */
#pragma once

#include <stdio.h>

void write_man_page(FILE *stream);
void write_bash_completion(FILE *stream);
void write_zsh_completion(FILE *stream);
void write_fish_completion(FILE *stream);
