/* What the application does with each record. */
#pragma once

#include "clock.h"
#include "job.h"

static inline bool has_work(const Job *job) { return job->work_ns || job->sleep_ns; }

/* By the thread's own CPU time, so that the library's threads cannot do a part of it. */
static inline void do_work(const Job *job) {
    if (job->sleep_ns) {
        sleep_ns(job->sleep_ns);
        return;
    }
    int64_t end_ns = read_clock(CLOCK_THREAD_CPUTIME_ID) + job->work_ns;
    while (read_clock(CLOCK_THREAD_CPUTIME_ID) < end_ns) continue;
}
