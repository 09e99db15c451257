/* The table of result kinds. Reading takes the first whose test and marker key match. */
#include "model/collective_result.h"
#include "model/latency_result.h"
#include "model/memory_result.h"
#include "model/multicast_result.h"
#include "model/rdma_result.h"
#include "model/sum_result.h"
#include "model/transfer_result.h"

const ResultKind *const result_kinds[] = {
    &transfer_kind, &transfer_latency_kind, &latency_kind,    &sum_kind,  &memory_kind,
    &burn_kind,     &multicast_kind,        &collective_kind, &rdma_kind, NULL,
};
