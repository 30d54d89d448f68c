/* A count with one writer, for which a plain load and store do; a locked add would cost far more.
 */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

typedef _Atomic uint64_t Counter;

static inline uint64_t counter_get(const Counter *counter) {
    return atomic_load_explicit(counter, memory_order_acquire);
}

static inline void counter_set(Counter *counter, uint64_t value) {
    atomic_store_explicit(counter, value, memory_order_release);
}

static inline void counter_add(Counter *counter, uint64_t amount) {
    counter_set(counter, counter_get(counter) + amount);
}
