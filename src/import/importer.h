/* Gathers what other tools printed into a report. GPUs go by their CUDA ordinals. */
#pragma once

#include "model/report.h"

typedef struct {
    Report *report;
    Error *error;       /* CAUSE_NONE until the input is refused */
    const char *text;   /* where it starts, for readers that look back */
    json_t *identities; /* the index of each result, by its identity */
    json_t *groups;     /* the number of each group, by what its flows share */
    json_t *saved;      /* a busmeter report that was found, or NULL */
    size_t figure_count, cue_count;
    bool has_several_speakers;
    bool describes_devices;
    const char *left_out;                /* why figures were passed over, or NULL */
    bool denied[DEVICE_MAX][DEVICE_MAX]; /* known to have no peer access */

    /* What earlier lines said, which later ones depend on. */
    End queried_gpu, tested_gpu; /* deviceQuery's, or HOST; bandwidthTest's */
    struct {
        uint64_t asked_bytes, bytes;
        Label running;
        bool awaits_matrix;
        bool has_one_way; /* a two-way test has shown a way on its own, so its total adds nothing */
    } nvbandwidth;
} Importer;

/* Words that a tool prints, and the reader of what follows them. A table of cues ends with an empty one. */
typedef struct {
    const char *words;
    void (*read)(Importer *importer, const char **at);
} Matcher;

extern const Matcher nvbandwidth_cues[], bandwidth_test_cues[], p2p_test_cues[], device_query_cues[],
    failure_cues[];

Importer *importer_open(Report *report, Error *error, const char *text);
void importer_close(Importer *importer);

/* Only the first refusal is kept. */
void importer_refuse(Importer *importer, const char *format, ...) PRINTF_LIKE(2);

/* Calls the reader of each cue in `text`, until the input is refused. `tables` ends with NULL. */
void importer_scan(Importer *importer, const char *text, const Matcher *const *tables);

void importer_credit(Importer *importer, const char *tool);

/* Lists the GPU, and any below it. NULL, with the input refused, if there cannot be so many. */
Device *importer_device(Importer *importer, uint64_t ordinal);

/* These refuse the input if it has already said otherwise. An empty text says nothing. */
void importer_identify(Importer *importer, uint64_t ordinal, const char *name, const char *pci);
void importer_name_host(Importer *importer, const char *name);

void importer_set_access(Importer *importer, uint64_t ordinal, uint64_t peer, bool has_access);

/* Of repeated figures the best stays. `total` is that of the flows that ran together, or NAN. */
void importer_add(Importer *importer, const Path *path, double value, double total);

/* Both ways of a two-way copy of which only the total is known. */
void importer_add_halves(Importer *importer, const Path *path, double total);

/* A direct copy of pinned memory, alone, by a CUDA copy engine. */
Path plain_copy(End from, End to, End initiator, uint64_t bytes);
