/* What can be seen that would explain a fault. Each function appends whole sentences to a finding's message,
 * or nothing. None of this is a fault on its own. */
#pragma once

#include "model/report.h"

void add_gpu_causes(Finding *finding, const Device *device, bool on_host_link);
void add_peer_causes(Finding *finding, const Report *report, const Flow *flow);
void add_unknown_load(Finding *finding, const Report *report, const Device *device);
/* Names the links that give such a rate, for when the link is unknown. */
void add_links_that_explain(Finding *finding, double rate);
/* Replaces the advice with the next step for a driver's error, if that is a known one. */
void advise_on_error(Finding *finding, Source source, int64_t error_code);
