/* What a sum adds, and how. The CUDA kernels include this too. */
#pragma once

typedef enum { ELEMENT_F32, ELEMENT_F64, ELEMENT_I32, ELEMENT_I64, ELEMENT_COUNT } Element;
typedef enum { DATA_HARMONIC, DATA_UNIFORM, DATA_COUNT } Data;
/* How a block of the study's kernel adds up its threads' sums. */
typedef enum { REDUCTION_POWER_OF_TWO, REDUCTION_GENERAL, REDUCTION_UNROLLED, REDUCTION_COUNT } Reduction;

#define SUM_BLOCK_MAX_THREADS 1024
