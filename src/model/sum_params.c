#include "model/sum_params.h"

const char *const sum_method_names[SUM_METHOD_COUNT] = {
    "sequential", "simd",          "threads",         "memcpy", "in-place",
    "one-pass",   "one-pass-wait", "one-pass-upload", "atomic", "three-launch"};
const char *const element_names[ELEMENT_COUNT] = {"f32", "f64", "i32", "i64"};
const char *const data_names[DATA_COUNT] = {"harmonic", "uniform"};
const char *const reduction_names[REDUCTION_COUNT] = {"power-of-two", "general", "unrolled"};
