/* What the fuzz targets share. */
#pragma once

#include "util/error.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

_Noreturn void property_failed(const char *property, const char *file, int line);
#define REQUIRE(property) ((property) ? (void)0 : property_failed(#property, __FILE__, __LINE__))

/* Returns `ok`. A refusal must blame the input, and say why. */
bool accepted(bool ok, const Error *error);

/* Whether it is UTF-8, with no control character but the line feed. */
bool is_plain_text(const char *text, size_t length);

/* A copy, to be freed, that ends with a NUL. */
char *input_text(const uint8_t *data, size_t size);

/* The words between spaces, then NULL. Each has its own allocation, so that ASan sees a read past its end. */
char **input_words(const uint8_t *data, size_t size);
void words_free(char **words);

/* reports.c: reads the input as `check` or `report` does, then judges it and writes it in every format. */
void exercise_report(const uint8_t *data, size_t size, bool as_check);
