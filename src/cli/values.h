/* Parsers for the values of options. A repeated list option adds to its list. */
#pragma once

#include "cli/options.h"

/* These use the option's `number`: bits to set, a count of choices, or the unit of a bare number. */
ValueParser value_bits, value_choice, value_set, value_floors, value_sizes, value_time;

ValueParser value_switch, value_number, value_percent, value_lengths, value_link, value_selectors, value_rows;
ValueParser value_text, value_target, value_server, value_listener;

/* The option's choices, if it has any, and its help. */
LongLabel option_description(const Option *option);
