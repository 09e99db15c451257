/* Carrying out `busmeter check`. */
#ifndef BUSMETER_RUN_CHECKUP_H
#define BUSMETER_RUN_CHECKUP_H

#include "judge/judge.h"
#include "run/session.h"

/* Measures, and measures again whatever would fail. The report is left to be judged once more. */
void session_check(Session *session, const Expectations *expectations, bool shuns_peer_access);

#endif
