/* The test of all memory, and the burn. */
#include "render/text/text.h"
#include "util/units.h"

#include <math.h>
#include <stdlib.h>

static Label describe_number(double value, int digits, const char *unit) {
    return isnan(value) ? (Label){{0}} : label("%.*f%s", digits, value, unit);
}

static double latest(const Series *series) {
    return series->count > 0 ? series->values[series->count - 1] : NAN;
}

LongLabel text_burn_row(const Report *report, const BurnResult *burn) {
    const Telemetry *const found = report_telemetry(report, burn->device);
    const Telemetry *const telemetry = found != NULL ? found : &(Telemetry){0};
    const double reasons = latest(&telemetry->throttle_reasons);
    const uint64_t slowed = reasons > 0 ? (uint64_t)reasons & ~(uint64_t)THROTTLE_IDLE : 0;
    LongLabel row;
    TEXT_SET(row.text, "%-6s %-10s %5.0f GB/s %7s %6s %9s  %s", endpoint_name(burn->device).text,
             !result_is_ok(burn)         ? cause_status(burn->base.cause)
             : burn->stopped_celsius > 0 ? "too hot"
                                         : burn_phase_names[burn->phase],
             burn->current_rate, describe_number(latest(&telemetry->power_watts), 0, " W").text,
             describe_number(latest(&telemetry->temperature), 0, " C").text,
             describe_number(latest(&telemetry->sm_clock_mhz), 0, " MHz").text,
             slowed != 0 ? describe_throttling(slowed).text : "");
    return row;
}

/* GPUs with the same outcome share a phrase. */
static void text_memory_tests(const Page *page) {
    json_t *const outcomes = json_object();
    FOR_EACH_RESULT(test, page->report, as_memory) {
        const Label outcome =
            !result_is_ok(test)
                ? label("%s", cause_status(test->base.cause))
                : label("%.1f GiB sound, %.0f%% of what was free%s,", (double)test->bytes / GIB,
                        floor(1000 * test->share) / 10, test->is_shared ? " (it is shared)" : "");
        group_at(group_at(outcomes, outcome.text), endpoint_name(test->device).text);
    }
    Joined text = {0};
    FOR_EACH_ENTRY(entry, outcomes) {
        Joined gpus = {0};
        join_keys(&gpus, ", ", json_object_iter_value(entry));
        join(&text, "; ", "%s on %s", json_object_iter_key(entry), joined_text(&gpus));
        free(gpus.bytes);
    }
    if (text.length > 0) {
        page_gap(page);
        page_paragraph(page, COLOUR_BOLD, "Memory: ", "%s.", joined_text(&text));
    }
    free(text.bytes);
    json_decref(outcomes);
}

static void add_burn(const Page *page, Table *table, const BurnResult *burn) {
    const Device *const device = report_device(page->report, burn->device);
    const Telemetry *const telemetry = report_telemetry(page->report, burn->device);
    const RealFact hottest = device->status.highest_celsius;
    TABLE_ADD(table, endpoint_name(burn->device).text, describe_number(burn->seconds, 0, " s").text);
    if (result_is_ok(burn)) {
        table_add(table, COLOUR_BOLD, "%s", page_rate(page, burn->base.summary.median).text);
    } else {
        table_add_status(table, burn->base.cause);
    }
    TABLE_ADD(
        table, describe_number(100 * burn->base.summary.median / device->memory_limit, 0, "%").text,
        burn->final_rate > 0 ? page_rate(page, burn->final_rate).text : "",
        describe_number(burn->teraflops, burn->teraflops < 100, "").text,
        describe_number(telemetry != NULL ? series_highest(&telemetry->power_watts) : NAN, 0, " W").text,
        describe_number(IS_KNOWN(hottest) ? hottest.value : NAN, 0, " C").text,
        burn->host_bytes + burn->peer_bytes > 0
            ? label("%.0f GB", (double)(burn->host_bytes + burn->peer_bytes) / GIGA).text
            : "");
}

void text_endurance(const Page *page) {
    text_memory_tests(page);
    Table table = {.alignment = "lrrrrrrrr"};
    TABLE_ADD(&table, "", "time", page_rate_unit(page).text, "of limit", "at the end", "TFLOP/s", "most",
              "hottest", "over links");
    FOR_EACH_RESULT(burn, page->report, as_burn) {
        if (is_gpu(burn->device)) {
            add_burn(page, &table, burn);
        }
    }
    table_print_under(page, "Burn: the memory's traffic at full load, reads and writes together", &table);
}
