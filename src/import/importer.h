/* Gathers what other tools printed into a report. A GPU's index in the report is its CUDA ordinal. */
#pragma once

#include "import/scan.h"
#include "model/report.h"

typedef struct {
    Report *report;
    Error *error;       /* CAUSE_NONE until the input is refused */
    const char *text;   /* the start of the input, for readers that look back */
    int variant;        /* that of the matcher being read */
    json_t *identities; /* the index of each result, by its identity */
    json_t *groups;     /* the number of each group, by what its flows share */
    json_t *saved;      /* a busmeter report that was found, or NULL */
    size_t figure_count, match_count;
    bool has_several_ranks;
    bool describes_devices;
    const char *left_out;                /* why figures were passed over, or NULL */
    bool denied[DEVICE_MAX][DEVICE_MAX]; /* known to have no peer access */

    /* State that readers carry from one line to the next. */
    Endpoint queried_gpu, tested_gpu; /* the GPU that deviceQuery, or bandwidthTest, named last */
    struct {
        uint64_t asked_bytes, bytes;
        Label running;
        bool awaits_matrix;
        bool has_one_way; /* a duplex test has printed one direction, so its total is redundant */
    } nvbandwidth;
} Importer;

/* Words that a tool prints, and what to do on finding them. A table of matchers ends with an empty one. */
typedef struct {
    const char *words;
    void (*read)(Importer *importer, const char **at); /* reads what follows them; may be NULL */
    int variant;                                       /* for a reader that serves several matchers */
    const char *origin;                                /* the tool, if the words alone prove it */
} Matcher;

/* Each reader is a table of matchers in its own file. */
extern const Matcher nvbandwidth_matchers[], bandwidth_test_matchers[], p2p_test_matchers[],
    device_query_matchers[], failure_matchers[];

/* Reads the object under the key "nvbandwidth". */
void nv_read_json(Importer *importer, const json_t *document);

/* Only the first refusal is kept. */
void importer_refuse(Importer *importer, const char *format, ...) PRINTF_LIKE(2);

/* Calls the reader of each matcher in `text`, until the input is refused. `tables` ends with NULL. */
void importer_scan(Importer *importer, const char *text, const Matcher *const *tables);

/* Records that the report rests on this tool's output. */
void importer_add_origin(Importer *importer, const char *tool);

/* Lists the GPU, and any with a lower ordinal. Refuses an ordinal past DEVICE_MAX, and returns NULL. */
Device *importer_device(Importer *importer, uint64_t ordinal);

/* These refuse the input if it has already given another name or address. An empty text is ignored. */
void importer_identify(Importer *importer, uint64_t ordinal, const char *name, const char *pci);
void importer_name_host(Importer *importer, const char *name);

void importer_set_access(Importer *importer, uint64_t ordinal, uint64_t peer, bool has_access);

/* Keeps the best of repeated figures. `total` is that of the flows that ran together, or NAN. */
void importer_add(Importer *importer, const Path *path, double value, double total);

/* Adds both directions of a duplex copy, each with half of the total. */
void importer_add_halves(Importer *importer, const Path *path, double total);

/* Records a failure of the CUDA driver, unless one as grave is known. `code` is the driver's, or 0. */
void importer_add_failure(Importer *importer, Cause cause, int32_t code, const char *text);
/* Whether the input reports a failure or corruption. */
bool importer_has_failure(const Importer *importer);

/* A direct copy of pinned memory, alone, by a CUDA copy engine. */
Path plain_copy(Endpoint from, Endpoint to, Endpoint initiator, uint64_t bytes);
