/* What may come next on a command line, worked out from the tables, for every shell alike. */
#pragma once

#include "cli/commands.h"

#include <stdio.h>

typedef enum { OFFER_NOTHING, OFFER_WORD, OFFER_LIST, OFFER_FILE, OFFER_DIRECTORY, OFFER_COUNT } Offer;

/* The command's `index`-th option, or NULL past the last. */
const Option *command_option(const Command *command, size_t index);

Offer value_offer(const Option *option);
Offer operand_offer(const Command *command);

/* The words of an OFFER_WORD or OFFER_LIST, each after a space. None of them needs quoting. */
void write_value_words(FILE *stream, const Option *option);
void write_operand_words(FILE *stream, const Command *command);

/* With a backslash before each of the characters in `special`. */
void write_escaped(FILE *stream, const char *text, const char *special);
