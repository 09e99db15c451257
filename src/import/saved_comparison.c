/* A saved comparison. Its findings cannot be made again without the runs, so all are kept. */
#include "import/saved.h"

/* Several for each of the most nodes whose comparison fits in a file that can be read. */
#define FINDINGS_MAX 200000
#define ROWS_MAX 1000000

static void check_lists(const Fields *comparison) {
    static const char *const lists[] = {"changes", "groups", "nodes", "paths", "outliers", "unreadable"};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        const size_t count = fields_count(comparison, lists[i], ROWS_MAX);
        for (size_t k = 0; k < count; k++) {
            fields_item(comparison, lists[i], k);
        }
    }
}

/* Were a later version's failure dropped, the verdict would turn to a pass. */
static FindingCode code_of(const Fields *finding) {
    static const FindingCode stand_ins[SEVERITY_COUNT] = {FINDING_UNMATCHED, FINDING_UNCOMPARED,
                                                          FINDING_NODE_FAILED};
    const FindingCode code = finding_code_named(fields_text(finding, "code"));
    return code != FINDING_COUNT
               ? code
               : stand_ins[fields_choice(finding, "severity", severity_names, SEVERITY_COUNT)];
}

void saved_read_comparison(const Fields *root, Report *report) {
    static const char *const modes[] = {"pair", "fleet"};
    fields_require(root, "comparison");
    fields_require(root, "findings");
    const Fields comparison = fields_within(root, "comparison");
    fields_require(&comparison, "mode");
    fields_choice(&comparison, "mode", modes, COUNT_OF(modes));
    check_lists(&comparison);
    report->comparison = json_incref(comparison.object);
    report->is_check = true;
    const size_t count = fields_count(root, "findings", FINDINGS_MAX);
    for (size_t i = 0; i < count; i++) {
        const Fields finding = fields_item(root, "findings", i);
        saved_keep_finding(&finding, code_of(&finding), DEVICE_MAX, report);
        TEXT_SET(report->findings[i].host, "%s", fields_text(&finding, "host"));
    }
}

bool saved_refuse_comparison(Error *error) {
    return FAIL(error, CAUSE_INVALID, "it is a comparison, not a run; busmeter report shows it");
}
