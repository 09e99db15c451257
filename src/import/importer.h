/* Gathers what other tools printed into a report. The tools that copy data number GPUs as their API does, and
 * that is a GPU's index in the report. The others' GPUs are kept in `listed` until all the input is read. */
#pragma once

#include "import/listed_gpus.h"
#include "import/scan.h"
#include "model/report.h"

typedef struct PciFunction PciFunction;

struct Importer {
    Report *report;
    Error *error;           /* CAUSE_NONE until the input is refused */
    const char *text;       /* the start of the input, for readers that look back */
    int variant;            /* that of the matcher being read */
    json_t *identities;     /* the index of each result, by its identity */
    json_t *groups;         /* the number of each group, by what its flows share */
    json_t *saved;          /* a busmeter report that was found, or NULL */
    const char *saved_text; /* that report within the text being read, or NULL */
    size_t saved_length;
    size_t figure_count, match_count;
    bool has_several_ranks;
    bool describes_devices;
    bool has_crashed;                    /* a tool ended badly, and did not say why */
    const char *left_out;                /* why figures were passed over, or NULL */
    bool denied[DEVICE_MAX][DEVICE_MAX]; /* known to have no peer access */

    bool has_facts; /* a reader has found readings, a log or a tool's message */

    /* Where the reader is. */
    const char *file;      /* as the user named it; empty for standard input */
    const char *file_text; /* the part of the file that is being read */
    const char *place;     /* in that text: the start of what is being read */
    const char *counted;   /* and the start of line number `line` or a place in it */
    uint64_t line;

    ListedGpus listed;
    PciFunction *functions; /* from lspci, whose bridges may be in another file than their GPUs */
    size_t function_count;
    FileLine host_source;
    void *state; /* of the reader whose matchers are running, if it has one of its own */

    /* State that readers carry from one line to the next. */
    Endpoint queried_gpu, tested_gpu; /* the GPU that deviceQuery, or bandwidthTest, named last */
    struct {
        uint64_t asked_bytes, bytes;
        Label running;
        bool awaits_matrix;
        bool has_one_way; /* a duplex test has printed one direction, so its total is redundant */
    } nvbandwidth;
};

/* Words that a tool prints, and what to do on finding them. A table of matchers ends with an empty one. */
typedef struct {
    const char *words;
    void (*read)(Importer *importer, const char **at); /* reads what follows them; may be NULL */
    int variant;                                       /* for a reader that serves several matchers */
    const char *origin;                                /* the tool, if the words alone prove it */
    bool is_common; /* any text may have the words, and its reader is quick to pass them over */
} Matcher;

/* Each reader is a table of matchers in its own file. */
extern const Matcher nvbandwidth_matchers[], bandwidth_test_matchers[], p2p_test_matchers[],
    device_query_matchers[], failure_matchers[];

/* These readers each search the whole text for their tool's output. */
typedef void TextReader(Importer *importer, const char *text);
TextReader read_smi_table, read_smi_query, read_smi_xml, read_smi_csv, read_smi_nvlink, read_smi_topology,
    read_lspci, read_nccl_tests, read_ib_ports, read_perftest, read_dcgm, read_rocm_bandwidth;

/* Lists the GPUs and NICs among lspci's functions, each with the bridges above it. */
void lspci_finish(Importer *importer);
/* Moves the listed GPUs, and all that concerns them, into the report. */
void join_listed_gpus(Importer *importer);

/* Reads the object under the key "nvbandwidth". */
void nv_read_json(Importer *importer, const json_t *document);

/* Only the first refusal is kept. */
void importer_refuse(Importer *importer, const char *format, ...) PRINTF_LIKE(2);

/* Calls the reader of each matcher in `text`, until the input is refused. `tables` ends with NULL. */
void importer_scan(Importer *importer, const char *text, const Matcher *const *tables);

/* The same for one table, whose readers find `state` in the importer. */
void importer_scan_with(Importer *importer, const char *text, const Matcher *matchers, void *state);

/* The file and the line of `place`. */
FileLine importer_source(Importer *importer);

/* For a reader that has left its text, and still has something to record of a line in it. */
void importer_go_to(Importer *importer, FileLine source);

/* Cites a line for a GPU of `report`, unless one of greater weight is cited on that topic. */
void cite(Report *report, Endpoint gpu, Topic topic, FileLine source, double weight);

/* Records what a tool said at `place`, unless it has said so before. `gpu` is a listed GPU or NO_ENDPOINT,
 * and `code` is FINDING_UNKNOWN for a test that passed. */
void importer_add_message(Importer *importer, FindingCode code, Endpoint gpu, const char *format, ...)
    PRINTF_LIKE(4);

/* Counts a figure against the limit. If it is one too many, refuses the input and returns false. */
bool importer_count_figure(Importer *importer);

/* The result that `key` stands for, or NULL. A new one must then be the next that is added to the report. */
Result *importer_find_result(Importer *importer, const char *key);

/* Gives the result this rate or time if it is the best yet, and returns whether it is. The worst of the
 * others is kept as a discarded attempt. */
bool keep_best_figure(Result *result, double value);

#define DIFFERENT_MACHINES "give check the outputs of one machine; busmeter compare takes those of several"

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
