/* How wide a text will be. The font is the reader's, so this is an estimate that suits the widest usual one.
 */
#pragma once

#include "util/text.h"

/* In pixels, as in drawings.css. */
#define LETTER_SIZE 12
#define FAINT_LETTER_SIZE 11
/* Bold letters are as wide as plain ones of this many times their size. */
#define BOLD_WIDENING 1.13

double lettering_width(const char *text, double size);
/* How many bytes fit in that width; whole characters, and at least one. */
size_t lettering_fit(const char *text, double size, double width);
/* Shortens the text to that width, with an ellipsis. */
LongLabel lettering_shorten(const char *text, double size, double width);
