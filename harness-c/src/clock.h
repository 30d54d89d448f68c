/* CLOCK_MONOTONIC in nanoseconds. */
#pragma once

#include <stdint.h>
#include <time.h>

#define MILLISECOND INT64_C(1000000)
#define SECOND INT64_C(1000000000)

static inline int64_t read_clock(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * SECOND + time.tv_nsec;
}

static inline int64_t now_ns(void) { return read_clock(CLOCK_MONOTONIC); }

static inline struct timespec to_timespec(int64_t ns) {
    return (struct timespec){.tv_sec = ns / SECOND, .tv_nsec = ns % SECOND};
}

static inline void sleep_ns(int64_t ns) {
    struct timespec time = to_timespec(ns);
    nanosleep(&time, NULL);
}

static inline void sleep_ms(int ms) { sleep_ns(ms * MILLISECOND); }
