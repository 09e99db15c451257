/* Ping-pong over MPI, between rank 0 and each other rank in turn. */
#pragma once

#include "model/report.h"

/* On rank 0: adds a result for each other rank. False if an exchange hung, which only MPI_Abort can end. */
bool fabric_measure(Report *report, double timeout);

/* On rank 0, whether or not it has measured: ends fabric_echo everywhere. */
void fabric_dismiss(void);

/* On every other rank. */
void fabric_echo(void);
