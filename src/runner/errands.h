/* Taking readings. */
#pragma once

#include "bench/common/job.h"
#include "runner/session.h"

/* Whatever happens, each errand's reading ends with a figure or a reason. Empties the list. */
void session_run_errands(Session *session, Errands *errands);
