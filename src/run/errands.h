/* Taking readings. */
#ifndef BUSMETER_RUN_ERRANDS_H
#define BUSMETER_RUN_ERRANDS_H

#include "plan/errands.h"
#include "run/session.h"

/* Whatever happens, each errand's reading ends with a figure or a reason. Empties the list. */
void session_run_errands(Session *session, Errands *errands);

#endif
