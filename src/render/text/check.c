/* The page of `busmeter check`: a line for each GPU, and the checks that were skipped. */
#include "model/result_lookup.h"
#include "render/text/text.h"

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

/* Adds the path's rate and returns its result, or adds its fault and returns NULL. */
static const TransferResult *add_figure(const Page *page, Table *table, Endpoint from, Endpoint to) {
    const Cause fault = path_fault(page->report, from, to);
    if (fault != CAUSE_NONE) {
        table_add_status(table, fault);
        return NULL;
    }
    const TransferResult *const result = judged_copy(page->report, from, to);
    table_add(table, result != NULL && result->base.suspect ? COLOUR_RED : COLOUR_BOLD, "%s",
              result != NULL ? page_rate(page, result->base.summary.median).text : "");
    return result;
}

static void add_expectation(const Page *page, Table *table, const TransferResult *result) {
    const double scale = page_rate_scale(page);
    const double least = result != NULL ? result->limit * expected_share(page->report, result) : NAN;
    if (result == NULL || isnan(least)) {
        TABLE_ADD(table, "", "");
        return;
    }
    const double limit = result->limit;
    TABLE_ADD(table, label("%.*f-%.*f", limit < 10, least * scale, limit < 10, limit * scale).text,
              label("%.0f%%", 100 * result->base.summary.median / limit).text);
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

static void add_gpu(const Page *page, Table *table, Endpoint gpu) {
    TABLE_ADD(table, endpoint_name(gpu).text);
    const TransferResult *const up = add_figure(page, table, HOST, gpu);
    const TransferResult *const down = add_figure(page, table, gpu, HOST);
    add_expectation(page, table,
                    up == NULL || (down != NULL && down->base.summary.median < up->base.summary.median) ? down
                                                                                                        : up);
    add_expectation(page, table, add_figure(page, table, gpu, gpu));
    const Endpoint peer = worst_peer(page->report, gpu);
    if (!is_gpu(peer)) {
        TABLE_ADD(table, "", "", "");
    } else {
        add_expectation(page, table, add_figure(page, table, gpu, peer));
    }
}

void text_check_summary(const Page *page) {
    const Report *const report = page->report;
    Table table = {.alignment = "lrrrrrrrrrr"};
    TABLE_ADD(&table, "", "up", "down", "expected", "limit", "within", "expected", "limit", "peers",
              "expected", "limit");
    bool has_figure = false;
    FOR_EACH_DEVICE(device, report) {
        const size_t before = table.count;
        if (device->selected && !device->software) {
            add_gpu(page, &table, device->id);
        }
        for (size_t i = before + 1; i < table.count; i++) {
            has_figure = has_figure || table.cells[i].text[0] != '\0';
        }
    }
    if (report->device_count > 0) {
        page_heading(page, "GPUs");
        text_models(page);
    }
    if (!has_figure) {
        table_free(&table);
        return;
    }
    page_heading(page, "%s: from and to the host, within each GPU, and to its slowest peer",
                 page_rate_unit(page).text);
    table_print(page, &table);
}

/* Each check's name, with its GPUs unless it was skipped on all that are selected. */
static Joined describe_checks(const Report *report, json_t *checks) {
    size_t selected = 0;
    FOR_EACH_DEVICE(device, report) {
        selected += device->selected && !device->software;
    }
    Joined text = {0};

    FOR_EACH_ENTRY(check, checks) {
        json_t *const gpus = json_object_iter_value(check);
        const bool names_gpus = json_object_size(gpus) > 0 && json_object_size(gpus) < selected;
        join(&text, ", ", "%s%s", json_object_iter_key(check), names_gpus ? " on" : "");
        join_keys(&text, " ", names_gpus ? gpus : NULL);
    }
    return text;
}

void text_skipped_checks(const Page *page) {
    json_t *const reasons = json_object();
    FOR_EACH(check, page->report->checks, page->report->check_count) {
        json_t *const gpus = check->outcome == OUTCOME_SKIPPED
                                 ? group_at(group_at(reasons, check->reason), check->name)
                                 : NULL;
        if (gpus != NULL && is_gpu(check->device)) {
            group_at(gpus, endpoint_name(check->device).text);
        }
    }
    if (json_object_size(reasons) > 0) {
        page_heading(page, "Skipped checks");
    }
    FOR_EACH_ENTRY(reason, reasons) {
        const Joined checks = describe_checks(page->report, json_object_iter_value(reason));
        page_paragraph(page, COLOUR_PLAIN, "  ", "%s: %s", joined_text(&checks),
                       json_object_iter_key(reason));
        free(checks.bytes);
    }
    json_decref(reasons);
}
