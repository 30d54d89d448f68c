/* Microseconds in HdrHistogram's buckets at 3 digits: one for each value below 2048, then 1024 for
 * each doubling. Counts only grow, so the reporter reads them without a lock. */
#pragma once

#include <stdbool.h>

#include "counter.h"

/* An hour is below 2^32 microseconds. */
#define BUCKETS ((32 - 9) * 1024)

typedef enum { EVER, IN_WINDOW } Span;

typedef struct {
    Counter counts[2][BUCKETS];
} Histogram;

void histogram_record(Histogram *histogram, int64_t elapsed_ns, bool in_window);
void histogram_add_to(const Histogram *histogram, Span span, uint64_t *totals);
int64_t histogram_highest_in(int bucket);
