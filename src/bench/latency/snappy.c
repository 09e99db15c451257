/* The probe that compresses blocks of text with libsnappy. */
#include "bench/latency/cpu_probes.h"
#include "bench/latency/random.h"
#include "bench/latency/timing.h"

#include <snappy-c.h>
#include <stdlib.h>
#include <string.h>

#define BLOCK_BYTES KIB
/* So many blocks have too many branches for a predictor to learn, and still fit most L2 caches. */
#define BLOCKS 256
/* Above snappy_max_compressed_length, which is 32 bytes and a sixth more than the block. */
#define PACKED_BYTES (BLOCK_BYTES * 5 / 4)

typedef struct {
    char text[BLOCKS * BLOCK_BYTES];
    char packed[BLOCKS][PACKED_BYTES];
    size_t packed_bytes[BLOCKS];
    size_t next;
    bool was_refused;
} SnappyCorpus;

static uint32_t random_below(uint64_t *seed, uint32_t limit) {
    return (uint32_t)(random_next(seed) % limit);
}

/* Writes a job log of fixed words and random numbers, since Snappy has fast paths for zeros and for noise. */
static void write_log(char *text, size_t bytes) {
    static const struct {
        const char *key;
        uint32_t values;
    } fields[] = {
        {"job=", 1000000}, {" user=u", 500}, {" node=gpu", 2000}, {" cpus=", 128}, {" seconds=", 86400}};
    static const char *const states[] = {"COMPLETED", "RUNNING", "PENDING", "FAILED", "CANCELLED", "TIMEOUT"};
    uint64_t seed = 0;
    for (size_t used = 0; used < bytes;) {
        Label line = {{0}};
        for (size_t i = 0; i < COUNT_OF(fields); i++) {
            TEXT_APPEND(line.text, "%s%u", fields[i].key, random_below(&seed, fields[i].values));
        }
        TEXT_APPEND(line.text, " state=%s\n", states[random_below(&seed, COUNT_OF(states))]);
        const size_t length = MIN(strlen(line.text), bytes - used);
        memcpy(text + used, line.text, length);
        used += length;
    }
}

static void compress_blocks(void *context, uint64_t count) {
    SnappyCorpus *const corpus = context;
    for (uint64_t done = 0; done < count; done++) {
        const size_t i = corpus->next++ % BLOCKS;
        corpus->packed_bytes[i] = PACKED_BYTES;
        corpus->was_refused |= snappy_compress(corpus->text + i * BLOCK_BYTES, BLOCK_BYTES, corpus->packed[i],
                                               &corpus->packed_bytes[i]) != SNAPPY_OK;
    }
}

static bool decompresses_intact(const SnappyCorpus *corpus, size_t block) {
    char text[BLOCK_BYTES];
    size_t bytes = sizeof text;
    return snappy_uncompress(corpus->packed[block], corpus->packed_bytes[block], text, &bytes) == SNAPPY_OK &&
           bytes == BLOCK_BYTES && memcmp(text, corpus->text + block * BLOCK_BYTES, BLOCK_BYTES) == 0;
}

static bool check(const SnappyCorpus *corpus, Probe *probe) {
    if (corpus->was_refused) {
        return SKIP(probe, "this version of libsnappy refused to compress a block");
    }
    size_t packed_bytes = 0;
    for (size_t i = 0; i < BLOCKS; i++) {
        if (!decompresses_intact(corpus, i)) {
            return FAIL(probe->error, CAUSE_CORRUPT,
                        "a block that Snappy compressed did not decompress to the same bytes");
        }
        packed_bytes += corpus->packed_bytes[i];
    }
    const double ratio = (double)sizeof corpus->text / (double)packed_bytes;
    probe->result->compression_ratio = ratio;
    probe_add_detail(probe, "%d blocks of a generated job log, which shrink %.2f to 1", BLOCKS, ratio);
    return true;
}

bool measure_snappy(Probe *probe) {
    SnappyCorpus *const corpus = allocate(1, sizeof *corpus);
    write_log(corpus->text, sizeof corpus->text);
    compress_blocks(corpus, BLOCKS); /* touches the output */
    batch_sample(probe, compress_blocks, corpus, 1);
    probe->result->bytes = BLOCK_BYTES;
    const bool ok = check(corpus, probe);
    free(corpus);
    return ok;
}
