/* What all threads of the process share. */
#pragma once

#include <pthread.h>

#include "histogram.h"
#include "job.h"
#include "pool.h"
#include "wakeup.h"

typedef enum { GO, JOIN, FOLLOW, PASS, REST, STOP } OrderKind;

/* Orders form one list that only grows. Each instance keeps its own place in it. */
typedef struct Order {
    _Atomic(struct Order *) next;
    OrderKind kind;
    /* STOP: a member finishes its poll, commits and leaves its group. */
    bool leaves;
    /* GO: `rate` is negative for no pacing, and a `count` above 0 makes it a burst. */
    int64_t at_ns, count;
    double rate;
    /* FOLLOW and PASS: where to start, or NULL for offset 0. PASS: the ends. */
    const cJSON *starts, *ends;
    /* PASS: the budget. REST: the wait. */
    int64_t duration_ns;
    /* PASS and REST. */
    bool digest;
    _Atomic int64_t start_ns;
    atomic_size_t finished;
} Order;

typedef enum {
    /* Reports come before attempts, so that read in this order they never outnumber them. */
    ACKNOWLEDGED,
    FAILED,
    RECEIVED,
    BYTES,
    ATTEMPTED,
    WINDOW_COUNT,
    SEQUENCE_SUM,
    ASSIGNED,
    POLLS,
    EVICTIONS,
    COUNT_KINDS
} CountKind;

typedef enum { ACK, DELAY, E2E, COMMITS, LATENCY_KINDS } LatencyKind;

/* The totals among librdkafka's statistics. */
#define METRIC_KINDS 8
extern const char *const metric_names[METRIC_KINDS];

/* What an instance read in the latest pass. */
typedef struct {
    int64_t end_ns, records, bytes;
    /* Negative if unknown. */
    int64_t position;
    /* One for each of the instance's places. */
    struct Digest {
        int64_t records;
        uint32_t crc;
    } *digests;
} Share;

/* One instance and its figures: its own thread writes them, and the reporter reads them. */
typedef struct {
    struct Worker *worker;
    size_t index;
    /* In a group, its places shrink to those that it was given. */
    Instance *instance;
    Wakeup wakeup;
    Counter counts[COUNT_KINDS];
    /* 0 unless paced. */
    Counter next_due_ns;
    /* When the last record of its burst was reported, or 0. */
    Counter settled_ns;
    _Atomic(const char *) first_error;
    /* How often it has given up or lost partitions. */
    uint64_t revocations;
    Share share;
    atomic_bool has_metrics;
    Counter metrics[METRIC_KINDS];
    /* Their size also keeps two instances' counts off one cache line. */
    Histogram latencies[LATENCY_KINDS];
} Seat;

typedef struct Worker {
    Job job;
    Pool pool;
    Seat *seats;
    /* The list's head, which is no order itself. */
    Order orders;
    _Atomic int64_t window_start_ns, window_end_ns;
    atomic_bool stopping;
    _Atomic int64_t deadline_ns;
    pthread_barrier_t together;
    int64_t started_ns;
    /* News for the reporter. */
    Wakeup news;
    cJSON *effective;
    atomic_size_t connected, finished;
} Worker;

static inline bool in_window(const Worker *worker, int64_t due_ns) {
    return due_ns < worker->window_end_ns && due_ns >= worker->window_start_ns;
}

static inline void count(Seat *seat, CountKind kind, uint64_t amount) {
    counter_add(&seat->counts[kind], amount);
}

static inline uint64_t outstanding(const Seat *seat) {
    return seat->counts[ATTEMPTED] - seat->counts[ACKNOWLEDGED] - seat->counts[FAILED];
}

static inline void count_in_window(Seat *seat, uint32_t sequence) {
    count(seat, WINDOW_COUNT, 1);
    count(seat, SEQUENCE_SUM, sequence);
}

/* The threads. */
void producer_run(Seat *seat);
void consumer_run(Seat *seat);
void reporter_run(Worker *worker);

/* Answers `tally`. */
void reporter_tally(const Worker *worker);
