/* Works out how far each path is from being as fast as its way back. */
#include "health/analysis.h"
#include "model/result_lookup.h"

#include <math.h>

static double cell_rate(const Report *report, Api api, Endpoint from, Endpoint to) {
    const TransferResult *const cell = matrix_cell(report, api, from, to, NO_NODE);
    return cell != NULL && result_is_ok(cell) ? cell->base.summary.median : NAN;
}

/* The rating is gpu_bandwidth_bonanza's: the root of the squared differences, over both halves of the matrix.
 */
void analyse_symmetry(Report *report) {
    for (Api api = 0; api < API_COUNT; api++) {
        UnevenPair worst = {.percent = -1};
        double squares = 0;
        FOR_HOST_AND_GPUS(one, report->device_count) {
            FOR_EACH_DEVICE(device, report) {
                const Endpoint other = device->id;
                const double there =
                    endpoint_compare(one, other) < 0 ? cell_rate(report, api, one, other) : NAN;
                const double back = cell_rate(report, api, other, one);
                if (isnan(there) || isnan(back)) {
                    continue;
                }
                squares += 2 * (there - back) * (there - back);
                const double percent = 100 * fabs(there - back) / MAX(there, back);
                if (percent > worst.percent) {
                    worst =
                        there <= back ? (UnevenPair){one, other, percent} : (UnevenPair){other, one, percent};
                }
            }
        }
        if (worst.percent >= 0) {
            *APPEND(report->symmetries, report->symmetry_count) =
                (Symmetry){api, sqrt(squares) * GIGA / (double)GIB, worst};
        }
    }
}
