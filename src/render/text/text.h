/* The sections of the text report, which Markdown and HTML also use through a Markup. A section prints
 * nothing if the report has nothing for it. */
#pragma once

#include "render/page.h"

/* The indent of the lines under a device's name. */
#define UNDER_NAME "        "

/* text.c */
void text_byline(const Page *page);
/* What `sum` and `latency` open with. */
void text_answers(const Page *page);
/* All but the byline, those answers, the findings and the verdict. */
void text_body(const Page *page);

/* findings.c */
/* One finding, without its advice. */
void text_finding(const Page *page, const Finding *finding, const char *message);
void text_findings(const Page *page);
void text_verdict(const Page *page);

/* check.c */
void text_check_summary(const Page *page);

/* "FAIL" or "warn"; otherwise "ok", if `is_judged`. */
void text_add_state(Table *table, Severity severity, bool is_judged);

/* collectives.c */
void text_collectives(const Page *page);

/* endurance.c */
void text_endurance(const Page *page);
/* For a terminal, while the burn runs. */
LongLabel text_burn_row(const Report *report, const BurnResult *burn);

/* glance.c */
void text_glance(const Page *page);
void text_readings(const Page *page);
void text_nics(const Page *page);

/* skipped.c */
void text_skipped_checks(const Page *page);

/* devices.c */
void text_drivers(const Page *page);
void text_device(const Page *page, Endpoint gpu);

/* machine.c */
void text_host(const Page *page);
void text_tree(const Page *page);
void text_peer_access(const Page *page);
void text_sensors(const Page *page);

/* properties.c */
void text_properties(const Page *page, Endpoint gpu);
void text_vulkan_memory(const Page *page, Endpoint gpu, const char *indent);

/* transfers.c */
void text_transfers(const Page *page);
void text_sweeps(const Page *page);
/* All of a path but its size, such as "CUDA gpu0 -> gpu1, direct, engine". */
Label text_path_title(const Page *page, const Path *path);

/* overview.c */
void text_chart(const Page *page);
void text_matrices(const Page *page);

/* ladder.c */
/* Its GPU and, if it is longer than a screen, its best-known rows. */
void text_ladder_summary(const Page *page);
void text_ladder(const Page *page);

/* sum_answer.c */
void text_sum_answer(const Page *page);

/* sums.c */
void text_sums(const Page *page);

/* results.c */
void text_unmeasured(const Page *page);
/* A plain table of the results whose kind has no section of its own. */
void text_other_results(const Page *page);
void text_repeated(const Page *page);
