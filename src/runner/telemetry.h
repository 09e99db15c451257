/* Readings of a GPU that change during a run. */
#pragma once

#include "runner/session.h"

/* Straight after traffic: an idle link drops to Gen1 to save power, and throttling ends with the load. */
void vitals_read_loaded(Session *session, End end);

/* Notes how far each selected GPU's error counters have risen since the session opened. */
void vitals_read_gains(Session *session);

/* Gives the selected GPUs a few seconds to finish other work, and notes how busy they then are. */
void vitals_wait_until_idle(Session *session);
