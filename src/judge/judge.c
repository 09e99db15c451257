#include "judge/judge.h"

void judge(Report *report) {
    for (size_t i = 0; i < report->result_count; i++) {
        report->results[i].limit = result_limit(report, &report->results[i]);
    }
    judge_symmetry(report);
    judge_sweeps(report);
    judge_troubles(report);
}
