/* What only a report made from other tools' outputs has: where each fact stands in them, and what the tools
 * said in so many words. */
#pragma once

#include "model/field.h"

typedef struct {
    const char *file; /* empty for standard input */
    uint64_t line;    /* from 1; 0 if unknown */
} FileLine;

typedef enum {
    TOPIC_GPU,
    TOPIC_DRIVER,
    TOPIC_PCIE,
    TOPIC_BAR1,
    TOPIC_NVLINKS,
    TOPIC_NVLINK_ERRORS,
    TOPIC_ECC,
    TOPIC_REPAIRS,
    TOPIC_RECOVERY,
    TOPIC_FABRIC,
    TOPIC_SLOWDOWN,
    TOPIC_TEMPERATURE,
    TOPIC_POWER,
    TOPIC_HOST_RATE,
    TOPIC_MEMORY_RATE,
    TOPIC_PEER_RATE,
    TOPIC_COUNT
} Topic;

/* The line that says most against one GPU on one topic. */
typedef struct {
    Topic topic;     /* TOPIC_COUNT for one that a later version added */
    Endpoint device; /* or NO_ENDPOINT */
    FileLine source;
    double weight; /* while reading: how much the line says against the GPU */
} Citation;

/* A tool's own conclusion, such as an error or the outcome of a diagnostic. */
typedef struct {
    const char *finding; /* the code that it leads to; empty for a test that passed */
    Endpoint device;     /* or NO_ENDPOINT */
    const char *text;    /* a sentence */
    FileLine source;
} ToolMessage;

/* Several for each topic of each GPU, and far more messages than anyone reads. */
#define CITATIONS_MAX 8192
#define TOOL_MESSAGES_MAX 2048

extern const FieldTable file_line_fields, citation_fields, tool_message_fields;

#define SOURCE_FIELD                                                                                         \
    { FIELD(source), .table = &file_line_fields }

void file_line_set(FileLine *to, FileLine from);
/* "dmesg.txt:12" or "line 12" */
LongLabel file_line_name(FileLine place);
