#include "model/fleet_summary.h"

#include "util/host_list.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* `places` has each name's place in the summary, from 1. */
static FleetHost *host_named(FleetSummary *summary, json_t *places, const char *name) {
    if (json_object_get(places, name) == NULL) {
        APPEND(summary->hosts, summary->count)->name = text_copy(name);
        json_object_set_new_nocheck(places, name, json_integer((json_int_t)summary->count));
    }
    return &summary->hosts[json_get_integer(places, name) - 1];
}

static HostState state_of_verdict(Verdict verdict) {
    return verdict == VERDICT_PASS   ? HOST_SOUND
           : verdict == VERDICT_WARN ? HOST_WARNED
           : verdict == VERDICT_FAIL ? HOST_SICK
                                     : HOST_UNKNOWN;
}

static HostState state_of_finding(const Finding *finding) {
    return finding->severity == SEVERITY_FAIL                                          ? HOST_SICK
           : finding->exit_code == EXIT_INCONCLUSIVE || finding->code == FINDING_STALE ? HOST_UNKNOWN
           : finding->severity == SEVERITY_WARN                                        ? HOST_WARNED
                                                                                       : HOST_SOUND;
}

/* Whether all the names that have a domain have the same one, which Slurm's names then most likely lack. */
static bool shares_domain(const FleetSummary *summary) {
    const char *domain = NULL;
    FOR_EACH(host, summary->hosts, summary->count) {
        const char *const own = strchr(host->name, '.');
        if (own != NULL &&
            (isdigit((unsigned char)host->name[0]) || (domain != NULL && strcmp(own, domain) != 0))) {
            return false;
        }
        domain = own != NULL ? own : domain;
    }
    return domain != NULL;
}

static char *list_excluded(const FleetSummary *summary) {
    const bool drops_domain = shares_domain(summary);
    TextList names = {0};
    FOR_EACH(host, summary->hosts, summary->count) {
        if (host->state >= HOST_UNKNOWN && is_host_name(host->name)) {
            *APPEND(names.items, names.count) =
                text_format("%.*s", (int)strcspn(host->name, drops_domain ? "." : ""), host->name);
        }
    }
    char *const list = host_list_compress((const char **)names.items, names.count);
    text_list_free(&names);
    return list;
}

static int by_name(const void *a, const void *b) {
    return compare_host_names(((const FleetHost *)a)->name, ((const FleetHost *)b)->name);
}

/* The host of that name, or all the hosts of a job. The caller frees the list. */
static TextList hosts_of(const char *name) {
    const char *const list = text_after(name, JOB_PREFIX);
    TextList names = {0};
    if (list != NULL) {
        host_list_expand(list, &names, &(Error){0});
    } else if (name[0] != '\0') {
        text_list_add(&names, name);
    }
    return names;
}

/* What failed a job is among the findings, so its run says only that its hosts reported. */
static void add_run(FleetSummary *summary, json_t *places, const ComparedRun *run) {
    const HostState state =
        is_job_name(run->host) && run->verdict != VERDICT_WARN ? HOST_SOUND : state_of_verdict(run->verdict);
    TextList names = hosts_of(run->host);
    FOR_EACH(name, names.items, names.count) {
        FleetHost *const host = host_named(summary, places, *name);
        if ((host->run == NULL && !is_job_name(run->host)) || state > host->state) {
            host->run = run;
            host->state = MAX(host->state, state);
        }
    }
    text_list_free(&names);
}

/* A job's fault leaves each of its hosts in doubt, and proves none of them sick. */
static void add_finding(FleetSummary *summary, json_t *places, const Finding *finding) {
    const HostState state =
        MIN(state_of_finding(finding), is_job_name(finding->host) ? HOST_UNKNOWN : HOST_SICK);
    TextList names = hosts_of(finding->host);
    FOR_EACH(name, names.items, names.count) {
        FleetHost *const host = host_named(summary, places, *name);
        *APPEND(host->findings, host->finding_count) = finding;
        if (host->finding_count == 1 || state > host->cause_state) {
            host->cause = finding;
            host->cause_state = state;
        }
        host->state = MAX(host->state, state);
    }
    text_list_free(&names);
}

FleetSummary fleet_summarise(const Report *report) {
    FleetSummary summary = {0};
    json_t *const places = json_object();
    FOR_EACH(run, report->comparison.nodes, report->comparison.node_count) {
        add_run(&summary, places, run);
    }
    FOR_EACH(finding, report->findings, report->finding_count) {
        add_finding(&summary, places, finding);
    }
    json_decref(places);
    if (summary.hosts != NULL) {
        qsort(summary.hosts, summary.count, sizeof *summary.hosts, by_name);
    }
    FOR_EACH(host, summary.hosts, summary.count) {
        summary.counts[host->state]++;
    }
    summary.exclude = list_excluded(&summary);
    return summary;
}

void fleet_summary_free(FleetSummary *summary) {
    FOR_EACH(host, summary->hosts, summary->count) {
        text_free(host->name);
        free(host->findings);
    }
    free(summary->hosts);
    free(summary->exclude);
}

void fleet_record_summary(Report *report) {
    Comparison *const comparison = &report->comparison;
    FleetSummary summary = fleet_summarise(report);
    CountFact *const counts[HOST_STATE_COUNT] = {&comparison->sound, &comparison->warned,
                                                 &comparison->unknown, &comparison->sick};
    for (HostState state = 0; state < HOST_STATE_COUNT; state++) {
        *counts[state] = count_fact(true, summary.counts[state]);
    }
    text_assign(&comparison->exclude, "%s", summary.exclude);
    fleet_summary_free(&summary);
}
