/* When an instance's records are due. */
#pragma once

#include "worker.h"

typedef struct {
    size_t index, instances;
    /* The order in force; the list's head has rate 0. Those after it wait for their time. */
    const Order *current;
    uint64_t sent;
} Pace;

/* When the next order takes effect, or INT64_MAX. */
static inline int64_t pace_change_ns(const Pace *pace) {
    int64_t soonest_ns = INT64_MAX;
    for (const Order *order = pace->current->next; order; order = order->next)
        if (order->at_ns < soonest_ns) soonest_ns = order->at_ns;
    return soonest_ns;
}

/* Takes up the latest order whose time has come, and says whether there was one. */
static inline bool pace_change(Pace *pace) {
    const Order *before = pace->current;
    for (const Order *order = before->next; order; order = order->next)
        if (order->at_ns <= now_ns()) pace->current = order;
    if (pace->current == before) return false;
    pace->sent = 0;
    return true;
}

/* How many more records an order with no rate allows. */
static inline uint64_t pace_left(const Pace *pace) {
    if (!pace->current->count) return UINT64_MAX;
    return (pace->current->count + pace->instances - 1 - pace->index) / pace->instances -
           pace->sent;
}

/* Only for a rate above 0. */
static inline int64_t pace_due_ns(const Pace *pace) {
    double slot = pace->sent * pace->instances + pace->index;
    return pace->current->at_ns + (int64_t)(slot * SECOND / pace->current->rate);
}
