/* Messages between busmeter and its workers. Both ends are one binary, so payloads are plain structs. */
#pragma once

#include "bench/common/worker_context.h"
#include "bench/transfer/transfer_params.h"
#include "util/error.h"

#define WORKER_FLAG "--worker"

typedef enum {
    /* To a worker. */
    MESSAGE_ORDER,       /* Order; answered by SAMPLE or ERROR */
    MESSAGE_TASK,        /* Task; answered by OUTCOME or ERROR */
    MESSAGE_READ_VITALS, /* PciAddress; answered by VITALS */
    /* From a worker, which starts by sending its devices and then READY or ERROR. */
    MESSAGE_STEP,    /* Step */
    MESSAGE_DEVICE,  /* Device, then its details as JSON text */
    MESSAGE_READY,   /* Listing, without its devices, then its host facts as JSON text */
    MESSAGE_SAMPLE,  /* Sample */
    MESSAGE_OUTCOME, /* Outcome, then its facts as JSON text */
    MESSAGE_VITALS,  /* Vitals */
    MESSAGE_ERROR    /* Error */
} MessageKind;

typedef struct {
    MessageKind kind;
    uint32_t bytes;
} MessageHeader;

/* A length beyond this comes from a worker whose memory is damaged. */
#define MESSAGE_MAX_BYTES (256 * KIB)
