/* busmeter's own JSON: the reverse of render/json.c. */
#pragma once

#include "import/fields.h"
#include "model/report.h"

/* Several times the largest plan, and few enough to judge at once. */
#define RESULTS_MAX 100000

bool saved_read(json_t *root, Report *report, Error *error);

/* Parts that every kind of result has. A bound may be zero. */
Error saved_read_trouble(const Fields *fields);
Summary saved_read_summary(const Fields *fields, const char *unit, bool is_rate);
double saved_read_bound(const Fields *fields, const char *key);

/* Adds it under `code`; it may name any of `device_count` GPUs. */
void saved_keep_finding(const Fields *fields, FindingCode code, size_t device_count, Report *report);

/* saved_comparison.c */
void saved_read_comparison(const Fields *root, Report *report);
/* Says that a run was wanted, and gives false. */
bool saved_refuse_comparison(Error *error);

/* saved_readings.c */
void saved_read_reading(const Fields *fields, TestKind test, Report *report);

/* saved_machine.c: the host, the drivers and the devices. */
void saved_read_machine(const Fields *root, Report *report);
/* Everything but the keys that have members of their own, which end with NULL. */
void saved_keep_details(const Fields *fields, const char *const *own_keys, json_t *details);
