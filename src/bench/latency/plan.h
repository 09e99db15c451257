/* What `busmeter latency` measures: choosing the rows from the options, and adding their results and jobs. */
#pragma once

#include "bench/common/benchmark.h"
#include "bench/latency/rows.h"

/* Bounds --dir, --server and --dax, so that an Error that quotes one still has room for its reason. */
#define TARGET_BYTES 1024

extern const Benchmark latency_benchmark;

/* Whether `word`, from --only, names a row or a section. If not, the error suggests one. */
bool ladder_knows(const char *word, Error *error);

/* The hooks of latency_benchmark. */
bool ladder_check_request(const RunRequest *request, Error *error);
uint32_t ladder_apis(const RunRequest *request);
void ladder_plan(Plan *plan, const RunRequest *request);

/* After measuring: adds a finding for each option whose rows were all skipped. */
void ladder_report_unmet(Report *report, const LatencyOptions *options);
