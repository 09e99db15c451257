/* The page of `busmeter check`: each GPU's links and rates, beside what they should be. */
#include "model/limits.h"
#include "model/result_lookup.h"
#include "render/text/text.h"
#include "util/units.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

/* GPUs of one model share a line. */
static void text_models(const Page *page) {
    json_t *const models = json_object();
    FOR_EACH_DEVICE(device, page->report) {
        char *const model =
            text_format("%s%s", device->name, device->software ? " (software device, not a GPU)" : "");
        if (device->selected) {
            group_at(group_at(models, model), endpoint_name(device->id).text);
        }
        free(model);
    }
    FOR_EACH_ENTRY(model, models) {
        Joined gpus = {0};
        join_keys(&gpus, ", ", json_object_iter_value(model));
        page_paragraph(page, COLOUR_PLAIN, "  ", "%s: %s", json_object_iter_key(model), joined_text(&gpus));
        free(gpus.bytes);
    }
    json_decref(models);
}

/* CAUSE_NONE unless a copy on that path met a fault. */
static Cause path_fault(const Report *report, Endpoint from, Endpoint to) {
    for (Api api = 0; api < API_CPU; api++) {
        const TransferResult *const cell = matrix_cell(report, api, from, to, NO_NODE);
        if (cell != NULL && cause_is_fault(cell->base.cause)) {
            return cell->base.cause;
        }
    }
    return CAUSE_NONE;
}

/* A mark shows without colour too. */
static const char *const marks[SEVERITY_COUNT] = {"", "?", "!"};
static const Colour colours[SEVERITY_COUNT] = {COLOUR_PLAIN, COLOUR_YELLOW, COLOUR_RED};

static bool has_standing(const Report *report, Endpoint gpu, FindingCode code) {
    FOR_EACH(finding, report->findings, report->finding_count) {
        if (finding->code == code && finding->severity > SEVERITY_NOTE && finding_names(finding, gpu)) {
            return true;
        }
    }
    return false;
}

/* Where the slot is itself the fault, the GPU is held to what the card could use. */
static PcieLink link_wanted(const Report *report, const Device *device) {
    const bool slot_is_short = has_standing(report, device->id, FINDING_PCIE_LIMIT) ||
                               has_standing(report, device->id, FINDING_PCIE_REDUCED);
    return slot_is_short ? wired_link(device) : link_due(report, device);
}

/* The limit that the path would have, were its links and its memory as they should be. */
static double limit_wanted(const Report *report, const TransferResult *copy) {
    const Flow *const flow = &copy->path.flow;
    const Device *const device = report_device(report, is_gpu(flow->from) ? flow->from : flow->to);
    const GpuModel *const model = gpu_model_of(device);
    switch (flow_kind(flow)) {
    case PATH_WITHIN_GPU:
        return model != NULL && has_standing(report, device->id, FINDING_MEMORY_LIMIT)
                   ? fmax(copy->limit, model->memory_rate / 2.0)
                   : copy->limit;
    case PATH_PEER:
        return model != NULL && model->form == FORM_MODULE && reaches_nvlink_switch(&device->links) &&
                       flow->route != ROUTE_STAGED &&
                       (report_severity_of(report, flow->from, ABOUT_NVLINKS) == SEVERITY_FAIL ||
                        report_severity_of(report, flow->to, ABOUT_NVLINKS) == SEVERITY_FAIL)
                   ? fmax(copy->limit, model->nvlinks * model->nvlink_rate)
                   : copy->limit;
    default:
        return report_severity_of(report, device->id, ABOUT_PCIE_LINK) > SEVERITY_NOTE
                   ? fmax(copy->limit, pcie_rate(link_wanted(report, device)))
                   : copy->limit;
    }
}

/* Adds two cells: the path's rate or its fault, and the range of a sound one. Returns the cell's mark. */
static Severity add_figure(const Page *page, Table *table, Endpoint from, Endpoint to) {
    const Report *const report = page->report;
    const bool is_path = is_gpu(to) || is_host(to);
    const Cause fault = is_path ? path_fault(report, from, to) : CAUSE_NONE;
    const TransferResult *const copy = is_path ? judged_copy(report, from, to) : NULL;
    if (fault != CAUSE_NONE) {
        table_add_status(table, fault);
        TABLE_ADD(table, "");
        return SEVERITY_NOTE;
    }
    if (copy == NULL) {
        TABLE_ADD(table, "", "");
        return SEVERITY_NOTE;
    }
    const double limit = limit_wanted(report, copy);
    const double least = limit * expected_share(report, copy);
    const bool is_low = copy->base.suspect || copy->base.summary.median < least;
    const Severity gravest =
        MAX(report_severity_of(report, from, ABOUT_ANYTHING), report_severity_of(report, to, ABOUT_ANYTHING));
    const Severity mark = is_low ? gravest : SEVERITY_NOTE;
    table_add(table, mark > SEVERITY_NOTE ? colours[mark] : COLOUR_BOLD, "%s%s",
              page_rate(page, copy->base.summary.median).text, marks[mark]);
    const double scale = page_rate_scale(page);
    TABLE_ADD(table, isnan(least)
                         ? ""
                         : label("(%.*f-%.*f)", limit < 10, least * scale, limit < 10, limit * scale).text);
    return mark;
}

/* The GPU's worst peer: by a fault, then by share of the limit, then by rate. NO_ENDPOINT if it has none. */
static Endpoint worst_peer(const Report *report, Endpoint gpu) {
    Endpoint worst = NO_ENDPOINT;
    double lowest = INFINITY;
    FOR_EACH_DEVICE(peer, report) {
        const TransferResult *const result = judged_copy(report, gpu, peer->id);
        const double score = same_endpoint(peer->id, gpu)                      ? INFINITY
                             : path_fault(report, gpu, peer->id) != CAUSE_NONE ? -1
                             : result == NULL
                                 ? INFINITY
                                 : result->base.summary.median / (isnan(result->limit) ? 1 : result->limit);
        if (score < lowest) {
            lowest = score;
            worst = peer->id;
        }
    }
    return worst;
}

static void add_link(Table *table, const Report *report, const Device *device) {
    const PcieLinks *const pcie = &device->links.pcie;
    if (is_chip_to_chip(device)) {
        TABLE_ADD(table, "NVLink-C2C", "");
        return;
    }
    const bool is_loaded = pcie->loaded.generation > 0;
    const PcieLink link = is_loaded ? narrowest_hop(device).trained : pcie->idle;
    const PcieLink wanted = link_wanted(report, device);
    const Severity mark = report_severity_of(report, device->id, ABOUT_PCIE_LINK);
    /* An idle link saves power by its generation, so only its width says anything. */
    table_add(table, colours[mark], "%s%s",
              link.generation == 0 ? ""
              : is_loaded          ? link_name(link).text
                                   : label("x%u", link.width).text,
              marks[mark]);
    TABLE_ADD(table, wanted.generation == 0 || link.generation == 0 ? ""
                     : is_loaded                                    ? link_name(wanted).text
                                                                    : label("x%u", wanted.width).text);
}

void text_add_state(Table *table, Severity severity, bool is_judged) {
    static const char *const states[SEVERITY_COUNT] = {"ok", "warn", "FAIL"};
    table_add(table, colours[severity], "%s", severity > SEVERITY_NOTE || is_judged ? states[severity] : "");
}

static void text_links(const Page *page) {
    /* Without a verdict, having no finding does not mean that a GPU was looked at. */
    const ExitCode code = report_exit_code(page->report);
    const bool is_judged = code != EXIT_BROKEN && code != EXIT_INCONCLUSIVE;
    const Report *const report = page->report;
    Table table = {.alignment = "llrllrl"};
    TABLE_ADD(&table, "", "PCI address", "nvidia-smi", "link", "should be", "NVLinks", "");
    FOR_EACH_DEVICE(device, report) {
        if (!device->selected || device->software) {
            continue;
        }
        const CountFact index = device->status.index;
        TABLE_ADD(&table, endpoint_name(device->id).text, device->pci.text,
                  IS_KNOWN(index) ? label("%" PRIu64, index.value).text : "");
        add_link(&table, report, device);
        const Severity nvlinks = report_severity_of(report, device->id, ABOUT_NVLINKS);
        table_add(&table, colours[nvlinks], "%s%s",
                  device->links.nvlink_count > 0 ? label("%u", active_nvlinks(&device->links)).text : "",
                  marks[nvlinks]);
        text_add_state(&table, report_severity_of(report, device->id, ABOUT_ANYTHING), is_judged);
    }
    page_gap(page);
    table_print(page, &table);
}

static void text_rates(const Page *page) {
    const Report *const report = page->report;
    Table table = {.alignment = "lrlrlrlrl"};
    TABLE_ADD(&table, "", "up", "", "down", "", "within", "", "peer", "");
    const size_t headings = table.count;
    bool has_mark = false;
    FOR_EACH_DEVICE(device, report) {
        const Endpoint gpu = device->id;
        if (device->selected && !device->software) {
            TABLE_ADD(&table, endpoint_name(gpu).text);
            const Endpoint paths[][2] = {
                {HOST, gpu}, {gpu, HOST}, {gpu, gpu}, {gpu, worst_peer(report, gpu)}};
            FOR_EACH(path, paths, COUNT_OF(paths)) {
                has_mark |= add_figure(page, &table, (*path)[0], (*path)[1]) > SEVERITY_NOTE;
            }
        }
    }
    bool has_figure = false;
    for (size_t i = headings; i < table.count; i++) {
        has_figure = has_figure || (i % headings > 0 && table.cells[i].text[0] != '\0');
    }
    if (!has_figure) {
        table_free(&table);
        return;
    }
    page_heading(page, "%s (sound range): from and to the host, within, and to the slowest peer",
                 page_rate_unit(page).text);
    table_print(page, &table);
    page_remark(page, "  ", has_mark ? "! is part of a failure, and ? of a warning." : "");
}

void text_check_summary(const Page *page) {
    if (page->report->job.is_whole_run) {
        text_collectives(page);
        return;
    }
    bool has_gpu = false;
    FOR_EACH_DEVICE(device, page->report) {
        has_gpu = has_gpu || (device->selected && !device->software);
    }
    if (page->report->device_count > 0) {
        page_heading(page, "GPUs");
        text_models(page);
    }
    if (has_gpu) {
        text_links(page);
        text_rates(page);
    }
    if (page->report->request.passive || report_is_imported(page->report)) {
        text_readings(page);
    }
    text_nics(page);
    text_collectives(page);
}
