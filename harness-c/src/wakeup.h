/* Wakes one sleeping thread. Signalling or checking makes no system call while that thread is
 * awake.
 */
#pragma once

#include <semaphore.h>
#include <stdbool.h>

#include "clock.h"

typedef sem_t Wakeup;

static inline void wakeup_init(Wakeup *wakeup) { sem_init(wakeup, 0, 0); }

static inline void wakeup_signal(Wakeup *wakeup) { sem_post(wakeup); }

/* Says whether it was signalled since the last check. */
static inline bool wakeup_check(Wakeup *wakeup) {
    bool signalled = false;
    while (sem_trywait(wakeup) == 0) signalled = true;
    return signalled;
}

/* Sleeps until it is signalled or the time comes, and says which. */
static inline bool wakeup_wait(Wakeup *wakeup, int64_t until_ns) {
    struct timespec until = to_timespec(until_ns);
    return sem_clockwait(wakeup, CLOCK_MONOTONIC, &until) == 0;
}
