/* Sections for results of any kind: those without a figure, those without a section, and those that were
 * measured again. */
#include "model/collective_result.h"
#include "model/multicast_result.h"
#include "render/comparison.h"
#include "render/sums.h"
#include "render/text/text.h"

#include <stdlib.h>

/* As many as fit the page. Any further keys of the identity join the details. */
#define IDENTITY_COLUMNS 5
/* A fault on one GPU can have each of its pairs measured again, and the note should stay short. */
#define REPEATS_SHOWN 4

/* A sum that no GPU can make is skipped at every length, so its length is left out. */
static void add_short_name(json_t *names, const Result *result) {
    const SumResult *const sum = as_sum(result);
    if (sum == NULL) {
        group_at(names, as_latency(result)->name);
        return;
    }
    Label name = label("%s", sum_method_names[sum->params.method]);
    JOIN_INTO(name.text, " of ",
              result->cause != CAUSE_UNSUPPORTED ? sum_length(sum_elements(sum)).text : "");
    group_at(names, name.text);
}

void text_unmeasured(const Page *page) {
    json_t *const groups = json_object(); /* each key is a cause, as a letter, and then the reason */
    FOR_EACH(result, page->report->results, page->report->result_count) {
        if (!result_is_ok(*result) && (as_latency(*result) != NULL || as_sum(*result) != NULL)) {
            char *const key = text_format("%c%s", 'a' + (int)(*result)->cause, (*result)->reason);
            add_short_name(group_at(groups, key), *result);
            free(key);
        }
    }
    if (json_object_size(groups) > 0) {
        page_heading(page, "Not measured");
    }
    FOR_EACH_ENTRY(group, groups) {
        const char *const key = json_object_iter_key(group);
        const Cause cause = (Cause)(key[0] - 'a');
        Joined names = {0};
        join_keys(&names, ", ", json_object_iter_value(group));
        page_remark(page, "  ", joined_text(&names));
        page_paragraph(page, cause_is_fault(cause) ? COLOUR_RED : COLOUR_YELLOW,
                       label("      %s: ", cause_status(cause)).text, "%s", key + 1);
        free(names.bytes);
    }
    json_decref(groups);
}

/* With its unit. A later version's figure may be any number. */
static Label describe_figure(const Page *page, const char *unit, double value) {
    return isnan(value)                  ? label("%s", "")
           : !figure_is_plausible(value) ? label("%.4g %s", value, unit)
           : strcmp(unit, "GB/s") == 0
               ? label("%s %s", page_rate(page, value).text, page_rate_unit(page).text)
               : compared_figure(page, unit, value);
}

/* Moves the value from `keys` into a cell. */
static void add_key(Table *table, json_t *keys, const char *key) {
    Joined text = {0};
    join_value(&text, " ", json_object_get(keys, key));
    TABLE_ADD(table, joined_text(&text));
    free(text.bytes);
    json_object_del(keys, key);
}

static void add_other_result(const Page *page, Table *table, json_t *columns, const Result *result) {
    static const char *const shown_apart[] = {"source", "test", "status", "cause", "reason", "discarded"};
    json_t *const keys = result_to_json(result);
    FOR_EACH_ENTRY(column, columns) {
        add_key(table, keys, json_object_iter_key(column));
    }
    if (!result_is_ok(result)) {
        table_add_status(table, result->cause);
    } else if (isnan(result->summary.median)) {
        TABLE_ADD(table, "ok");
    } else {
        table_add(table, COLOUR_BOLD, "%s",
                  describe_figure(page, json_get_text(keys, "unit"), result->summary.median).text);
        json_object_del(keys, "value");
        json_object_del(keys, "unit");
    }
    FOR_EACH(key, shown_apart, COUNT_OF(shown_apart)) {
        json_object_del(keys, *key);
    }
    Joined details = {0};
    join(&details, "", "%s", result->reason);
    FOR_EACH_ENTRY(entry, keys) {
        join(&details, ", ", "%s", json_object_iter_key(entry));
        join_value(&details, " ", json_object_iter_value(entry));
    }
    TABLE_ADD(table, joined_text(&details));
    free(details.bytes);
    json_decref(keys);
}

static void text_other_test(const Page *page, const char *test, json_t *group) {
    json_t *const columns = group_at(group, "columns");
    const json_t *const indexes = json_object_get(group, "results");
    const Label alignment = label("%.*srl", (int)json_object_size(columns), "llllllll");
    Table table = {.alignment = alignment.text};
    FOR_EACH_ENTRY(column, columns) {
        TABLE_ADD(&table, json_object_iter_key(column));
    }
    TABLE_ADD(&table, "value", "");
    for (size_t i = 0; i < json_array_size(indexes); i++) {
        add_other_result(page, &table, columns,
                         page->report->results[json_integer_value(json_array_get(indexes, i))]);
    }
    page_heading(page, "Results of %s", test);
    table_print(page, &table);
}

void text_other_results(const Page *page) {
    json_t *const tests = json_object();
    for (size_t i = 0; i < page->report->result_count; i++) {
        const Result *const result = page->report->results[i];
        /* A check's own page has all that matters of these. */
        if (result_has_section(result) || as_memory(result) != NULL || as_burn(result) != NULL ||
            (as_collective(result) != NULL && page->report->job.is_whole_run) ||
            ((as_multicast(result) != NULL || as_collective(result) != NULL) && !page->options.whole)) {
            continue;
        }
        json_t *const identity = result_identity(page->report->results[i]);
        json_t *const group = group_at(tests, json_get_text(identity, "test"));
        json_t *const columns = group_at(group, "columns");
        json_array_append_new(json_array_at(group, "results"), json_integer((json_int_t)i));
        json_object_del(identity, "test");
        FOR_EACH_ENTRY(entry, identity) {
            if (json_object_size(columns) < IDENTITY_COLUMNS) {
                group_at(columns, json_object_iter_key(entry));
            }
        }
        json_decref(identity);
    }
    FOR_EACH_ENTRY(test, tests) {
        text_other_test(page, json_object_iter_key(test), json_object_iter_value(test));
    }
    json_decref(tests);
}

void text_repeated(const Page *page) {
    Table table = {.alignment = "rrl"};
    TABLE_ADD(&table, "kept", "discarded", "");
    size_t count = 0;
    FOR_EACH(each, page->report->results, page->report->result_count) {
        const Result *const result = *each;
        const char *const unit =
            result->kind == &unknown_kind ? json_get_text(result->saved, "unit") : result->kind->unit;
        FOR_EACH(attempt, result->discarded, result->discarded_count) {
            if (count++ >= REPEATS_SHOWN && !page->options.whole) {
                continue;
            }
            TABLE_ADD(&table,
                      result_is_ok(result) ? describe_figure(page, unit, result->summary.median).text
                                           : cause_status(result->cause),
                      isnan(attempt->value) ? "no figure" : describe_figure(page, unit, attempt->value).text);
            table_add(&table, COLOUR_PLAIN, "%s%s%s",
                      as_transfer(result) != NULL ? text_path_title(page, &as_transfer(result)->path).text
                                                  : result_title(result).text,
                      attempt->reason[0] != '\0' ? ": " : "", attempt->reason);
        }
    }
    if (count > REPEATS_SHOWN && !page->options.whole) {
        TABLE_ADD(&table, "", "", label("%zu more; the JSON report has each.", count - REPEATS_SHOWN).text);
    }
    table_print_under(page, "Measured again", &table);
}
