/* Carrying out `busmeter check`. */
#pragma once

#include "health/judge.h"
#include "runner/session.h"

/* Measures, and measures again whatever would fail. The report is left to be judged once more. */
void session_check(Session *session, const Expectations *expectations, bool shuns_peer_access);
