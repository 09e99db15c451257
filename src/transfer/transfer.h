/* The one transfer routine, for every API, direction, method, kind of memory and number of flows. */
#ifndef BUSMETER_TRANSFER_TRANSFER_H
#define BUSMETER_TRANSFER_TRANSFER_H

#include "transfer/order.h"

typedef struct Mover Mover;
typedef void (*StepListener)(Step step);

Mover *mover_create(Driver *driver, StepListener announce);
void mover_destroy(Mover *mover);

/* Writes a fresh pattern, poisons the destinations, times the copies and checks what arrived. Wrong data is
 * part of the sample, not an error. */
bool mover_sample(Mover *mover, const Order *order, Sample *sample, Error *error);

#endif
