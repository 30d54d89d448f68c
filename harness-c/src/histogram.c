#include "histogram.h"

#include <sys/param.h>

#define HOUR_US INT64_C(3600000000)

static int bucket_of(uint64_t us) {
    int shift = 64 - 11 - __builtin_clzll(us | 2047);
    return shift * 1024 + (us >> shift);
}

int64_t histogram_highest_in(int bucket) {
    int shift = MAX(bucket / 1024 - 1, 0);
    return ((int64_t)(bucket - shift * 1024 + 1) << shift) - 1;
}

void histogram_record(Histogram *histogram, int64_t elapsed_ns, bool in_window) {
    int bucket = bucket_of(MIN(MAX(elapsed_ns / 1000, 0), HOUR_US));
    counter_add(&histogram->counts[EVER][bucket], 1);
    if (in_window) counter_add(&histogram->counts[IN_WINDOW][bucket], 1);
}

void histogram_add_to(const Histogram *histogram, Span span, uint64_t *totals) {
    for (int i = 0; i < BUCKETS; i++) totals[i] += counter_get(&histogram->counts[span][i]);
}
