/* Shared by the files that judge a machine's health. */
#pragma once

#include "health/judge.h"
#include "health/thresholds.h"

typedef struct {
    Report *report;
    const Expectations *expectations;
    /* GPUs whose host link, or whose traffic with peers, a finding already accounts for. */
    bool host_explained[DEVICE_MAX], peers_explained[DEVICE_MAX];
    /* Of the former, those where the finding blames the host, which direct peer copies do not touch. */
    bool link_is_sound[DEVICE_MAX];
} Case;

/* health.c */
void judge_health(Report *report, const Expectations *expectations);

/* troubles.c: gives the latest finding the next step for its CUDA error, if that is a known one. */
void advise_on(Report *report, Source source, int32_t error_code);

/* failures.c */
typedef struct {
    FindingCode code;
    const char *verb; /* NULL for a cause that is no finding */
} Trouble;
extern const Trouble troubles[CAUSE_COUNT];
void judge_failures(Report *report);

/* readings.c */
void judge_readings(Report *report);

/* evidence.c */
/* Whether its rates say anything about its health. */
bool gpu_is_judged(const Device *device);
bool gpu_is_slice(const Device *device);
bool gpus_are_alike(const Device *a, const Device *b);
bool fits_in_cache(const Report *report, const Result *result);
bool same_limit(double a, double b);
/* "gpu1 (0000:20:00.0)" */
Label gpu_title(const Report *report, End end);
const json_t *nvml_fact(const Device *device, const char *key);

/* A link between two bridges above a GPU. */
typedef struct {
    const char *pci;  /* of its lower end */
    PcieLink trained; /* under load, or `supported` if that was not seen */
    PcieLink supported;
} Hop;

bool hop_at(const Device *device, size_t index, Hop *hop);
/* The slowest of them, if it is slower than the GPU's own link; otherwise its `pci` is NULL. */
Hop narrowest_hop(const Device *device);

/* causes.c: sentences to follow a finding, each starting with a space; empty if nothing is seen. */
typedef struct {
    char text[512];
} Causes;

Causes causes_on_gpu(const Report *report, End end, bool on_host_link);
Causes causes_between(const Report *report, End one, End other);
/* Which links give such a rate, for when the link is unknown. */
Causes links_that_explain(double rate);

/* links.c, rates.c, peers.c */
void judge_links(Case *trial);
void judge_rates(Case *trial);
void judge_peers(Case *trial);

/* expectations.c */
bool expects_anything(const Expectations *expectations);
void judge_expectations(Case *trial);
