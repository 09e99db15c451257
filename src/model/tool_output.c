#include "model/tool_output.h"

#include <inttypes.h>

static const char *const topic_names[TOPIC_COUNT] = {
    "gpu",      "driver", "pcie",     "bar1",        "nvlinks", "nvlink-errors", "ecc",         "repairs",
    "recovery", "fabric", "slowdown", "temperature", "power",   "host-rate",     "memory-rate", "peer-rate"};

#define RECORD FileLine
FIELD_TABLE(file_line_fields, "source",
    {FIELD(file)},
    {FIELD(line)});
#undef RECORD

#define RECORD Citation
FIELD_TABLE(citation_fields, "citation",
    {FIELD(topic), CHOICES(topic_names), .flags = FIELD_OPTIONAL},
    {FIELD(device)},
    SOURCE_FIELD);
#undef RECORD

#define RECORD ToolMessage
FIELD_TABLE(tool_message_fields, "tool_message",
    {FIELD(finding)},
    {FIELD(device)},
    {FIELD(text), .flags = FIELD_ALWAYS},
    SOURCE_FIELD);

void file_line_set(FileLine *to, FileLine from) {
    text_assign(&to->file, "%s", from.file);
    to->line = from.line;
}

LongLabel file_line_name(FileLine place) {
    LongLabel name;
    TEXT_SET(name.text, "%s%s%" PRIu64, place.file, place.file[0] != '\0' ? ":" : "line ", place.line);
    return name;
}
