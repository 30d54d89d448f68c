/* The payloads that every client sends. */
#pragma once

#include <stddef.h>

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
    size_t shortest_value, longest_value;
    char sha256[65];
} Pool;

Pool pool_load(const char *path);

/* The index after `index`, going round, without a division. */
static inline size_t cycle_next(size_t index, size_t count) {
    return index + 1 == count ? 0 : index + 1;
}
