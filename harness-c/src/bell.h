/* Wakes one sleeping thread. Ringing or checking makes no system call while that thread is awake.
 */
#pragma once

#include <semaphore.h>
#include <stdbool.h>

#include "clock.h"

typedef sem_t Bell;

static inline void bell_init(Bell *bell) { sem_init(bell, 0, 0); }

static inline void bell_ring(Bell *bell) { sem_post(bell); }

/* Says whether it has rung since the last check. */
static inline bool bell_check(Bell *bell) {
    bool rung = false;
    while (sem_trywait(bell) == 0) rung = true;
    return rung;
}

/* Sleeps until it rings or the time comes, and says whether it rang. */
static inline bool bell_wait(Bell *bell, int64_t until_ns) {
    struct timespec until = to_timespec(until_ns);
    return sem_clockwait(bell, CLOCK_MONOTONIC, &until) == 0;
}
