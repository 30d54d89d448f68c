/* The payloads that every client sends. */
#pragma once

#include <stddef.h>

/* Unpaced, one record in this many is timed. */
#define TIMED_EVERY 61

typedef struct {
    char *start;
    size_t length;
} Bytes;

typedef struct {
    /* NULL, with length 0, for no key. */
    char *key;
    size_t key_length;
    char *value;
    size_t value_length;
} Entry;

typedef struct {
    Entry *entries;
    size_t count;
    /* The values of the first entry's headers, then those of the second. */
    Bytes *headers;
    size_t header_count;
    size_t shortest_value, longest_value;
    /* The most records that a producer sends before it serves its reports. */
    size_t run_length;
    char sha256[65];
} Pool;

Pool pool_load(const char *path, size_t header_count);

static inline Bytes *pool_headers(const Pool *pool, size_t entry) {
    return pool->headers + entry * pool->header_count;
}

/* The index after `index`, going round, without a division. */
static inline size_t cycle_next(size_t index, size_t count) {
    return index + 1 == count ? 0 : index + 1;
}
