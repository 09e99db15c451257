/* Writers of the man page, the shells' completions and the report's schema. busmeter itself calls none. */
#pragma once

#include <stdio.h>

void write_man_page(FILE *stream);
void write_report_schema(FILE *stream);
void write_bash_completion(FILE *stream);
void write_zsh_completion(FILE *stream);
void write_fish_completion(FILE *stream);
