/* What a fleet's page opens with: how many nodes are sound, what ails each of the others, and which to avoid.
 */
#include "render/comparison.h"
#include "util/host_list.h"

#include <stdlib.h>

/* The hosts of a line stand before its text while they fit this. */
#define HOST_COLUMNS 24

const char *const host_state_names[HOST_STATE_COUNT] = {"sound", "warning", "unknown", "sick"};
const Colour host_state_colours[HOST_STATE_COUNT] = {COLOUR_GREEN, COLOUR_YELLOW, COLOUR_MAGENTA, COLOUR_RED};

void text_fleet_counts(const Page *page, const FleetSummary *summary) {
    static const char *const words[HOST_STATE_COUNT] = {"sound", "with warnings", "unknown", "sick"};
    static const HostState order[] = {HOST_SOUND, HOST_SICK, HOST_UNKNOWN, HOST_WARNED};
    Label counts = {{0}};
    FOR_EACH(state, order, COUNT_OF(order)) {
        const bool is_shown = summary->counts[*state] > 0 || *state == HOST_SOUND || *state == HOST_SICK;
        JOIN_INTO(counts.text, ", ",
                  is_shown ? label("%zu %s", summary->counts[*state], words[*state]).text : "");
    }
    page_heading(page, "%zu node%s: %s", summary->count, plural(summary->count), counts.text);
}

/* A finding that only passes on the node's own verdict gives way to what that verdict was for. */
static bool is_own_verdict(const FleetHost *host, const Finding *finding) {
    return (finding->code == FINDING_NODE_FAILED || finding->code == FINDING_RUN_INCONCLUSIVE) &&
           host->run != NULL && host->run->codes[0] != '\0' &&
           strstr(finding->message, host->run->codes) != NULL;
}

/* The gravest cause in words, the codes of any others, and what to do. The caller frees it. */
static char *describe_host(const FleetHost *host) {
    const Finding *const first = host->cause_state > HOST_SOUND ? host->cause : NULL;
    const Finding *own = NULL;
    FOR_EACH(finding, host->findings, host->finding_count) {
        own =
            is_own_verdict(host, *finding) && (*finding)->severity == host->cause->severity ? *finding : own;
    }
    const bool by_run = host->run != NULL && (first == NULL || own != NULL);
    if (!by_run && first == NULL) {
        return text_copy("");
    }
    const char *const after_name = by_run ? NULL : text_after(first->message, host->name);
    const char *const message = by_run               ? host->run->codes
                                : after_name != NULL ? after_name + strspn(after_name, ": ")
                                                     : first->message;
    json_t *const others = json_object();
    FOR_EACH(finding, host->findings, host->finding_count) {
        if (*finding != (by_run ? own : first) && (*finding)->severity > SEVERITY_NOTE) {
            group_at(others, (*finding)->name);
        }
    }
    Joined more = {0};
    join_keys(&more, ", ", others);
    char *const text =
        text_format("%s%s %s%s%s%s", message, by_run ? "." : "", by_run ? host->run->advice : first->advice,
                    more.length > 0 ? " Also: " : "", joined_text(&more), more.length > 0 ? "." : "");
    free(more.bytes);
    json_decref(others);
    return text;
}

/* Hosts that have the same to say share a line. */
static void add_lines(Table *table, const FleetSummary *summary, HostState state) {
    json_t *const lines = json_object();
    for (size_t i = 0; i < summary->count; i++) {
        char *const text = summary->hosts[i].state == state ? describe_host(&summary->hosts[i]) : NULL;
        if (text != NULL) {
            json_array_append_new(json_array_at(group_at(lines, text), "hosts"), json_integer((json_int_t)i));
        }
        free(text);
    }
    FOR_EACH_ENTRY(line, lines) {
        const json_t *const places = json_object_get(json_object_iter_value(line), "hosts");
        const size_t count = json_array_size(places);
        const char **const names = allocate(count, sizeof *names);
        for (size_t i = 0; i < count; i++) {
            names[i] = summary->hosts[json_integer_value(json_array_get(places, i))].name;
        }
        char *const hosts = host_list_compress(names, count);
        const bool fits = strlen(hosts) <= HOST_COLUMNS;
        TABLE_ADD(table, fits ? hosts : label("%zu node%s", count, plural(count)).text);
        table_add(table, host_state_colours[state], "%s", host_state_names[state]);
        table_add(table, COLOUR_PLAIN, "%s%s%s", fits ? "" : hosts, fits ? "" : ": ",
                  json_object_iter_key(line));
        free(hosts);
        free(names);
    }
    json_decref(lines);
}

void text_fleet_causes(const Page *page, const FleetSummary *summary) {
    Table table = {.alignment = "lll"};
    TABLE_ADD(&table, "node", "state", "cause, and what to do");
    for (HostState state = HOST_SICK; state > HOST_SOUND; state--) {
        add_lines(&table, summary, state);
    }
    table_print(page, &table);
    if (summary->exclude[0] == '\0') {
        return;
    }
    page_gap(page);
    page_remark(page, "", "To keep jobs off the sick and the unknown:");
    /* The list is never wrapped, so that it can be pasted. Its names need no escaping. */
    if (page->markup == NULL) {
        fprintf(page->stream, "  --exclude=%s\n", summary->exclude);
    } else {
        page->markup->code(page, "--exclude=", summary->exclude);
    }
}

void text_fleet_answer(const Page *page) {
    if (page->report->comparison.mode == COMPARISON_FLEET) {
        FleetSummary summary = fleet_summarise(page->report);
        text_fleet_counts(page, &summary);
        text_fleet_causes(page, &summary);
        fleet_summary_free(&summary);
    }
}
