/* What every entry point of both stand-ins does first, and the ways in which one can end badly. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Counts a call and applies "fail_call". Returns the error to give the caller, or 0. */
uint32_t begin_call(const char *name);

/* Counts a call that the real driver would refuse as a mistake, and returns `error`. */
uint32_t reject_call(const char *name, uint32_t error);

_Noreturn void hang(void);
_Noreturn void crash(void);
_Noreturn void give_up(const char *problem, const char *subject);

void *allocate_zeroed(size_t bytes) __attribute__((returns_nonnull));
