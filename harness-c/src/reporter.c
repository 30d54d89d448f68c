/* Writes `hello`, the ticks and `done`, whatever the instances are doing. */

#include <stdlib.h>

#include "audit.h"
#include "client.h"
#include "output.h"
#include "worker.h"

#define TICK_NS (100 * MILLISECOND)
#define TICKS_A_SECOND 10
/* How long past the deadline an instance may take to leave a library call. */
#define GRACE_NS (100 * MILLISECOND)

#define EACH_SEAT(seat, worker)              \
    for (const Seat *seat = (worker)->seats; \
         seat < (worker)->seats + (worker)->job.instance_count; seat++)

static int64_t total(const Worker *worker, CountKind kind) {
    uint64_t sum = 0;
    EACH_SEAT (seat, worker) sum += counter_get(&seat->counts[kind]);
    return sum;
}

/* 0 until every instance's burst is over. */
static int64_t last_settled_ns(const Worker *worker) {
    int64_t last_ns = 0;
    EACH_SEAT (seat, worker) {
        int64_t settled_ns = counter_get(&seat->settled_ns);
        if (!settled_ns) return 0;
        if (settled_ns > last_ns) last_ns = settled_ns;
    }
    return last_ns;
}

static cJSON *counts(const Worker *worker, const char *type) {
    int64_t totals[COUNT_KINDS], next_due_ns = 0, settled_ns = last_settled_ns(worker);
    for (CountKind kind = 0; kind < COUNT_KINDS; kind++) totals[kind] = total(worker, kind);
    EACH_SEAT (seat, worker) {
        int64_t due_ns = counter_get(&seat->next_due_ns);
        if (due_ns && (!next_due_ns || due_ns < next_due_ns)) next_due_ns = due_ns;
    }
    int64_t at_ns = now_ns();

    cJSON *message = message_new(type);
    json_put_integer(message, "at_ns", at_ns);
    json_put_integer(message, "bytes", totals[BYTES]);
    if (worker->job.role == CONSUME) {
        json_put_integer(message, "received", totals[RECEIVED]);
        json_put_integer(message, "assigned", totals[ASSIGNED]);
        json_put_integer(message, "polls", totals[POLLS]);
        json_put_integer(message, "evictions", totals[EVICTIONS]);
    } else {
        json_put_integer(message, "attempted", totals[ATTEMPTED]);
        json_put_integer(message, "acknowledged", totals[ACKNOWLEDGED]);
        json_put_integer(message, "failed", totals[FAILED]);
    }
    if (worker->job.audit) cJSON_AddItemToObject(message, "audit", audit_take_ranges());
    if (next_due_ns) json_put_integer(message, "next_due_ns", next_due_ns);
    if (settled_ns) json_put_integer(message, "settled_ns", settled_ns);
    return message;
}

/* The pairs for what `totals` hold beyond `reported`, if given, which then catch up. */
static cJSON *new_pairs(const uint64_t *totals, uint64_t *reported) {
    cJSON *pairs = cJSON_CreateArray();
    for (int i = 0; i < BUCKETS; i++) {
        uint64_t gained = totals[i] - (reported ? reported[i] : 0);
        if (!gained) continue;
        cJSON_AddItemToArray(pairs, json_pair(histogram_highest_in(i), gained));
        if (reported) reported[i] = totals[i];
    }
    return pairs;
}

/* Adds the windows' histograms whole, or what the others have gained since the last time. */
static void add_histograms(cJSON *message, const Worker *worker, Span span) {
    static const char *const names[LATENCY_KINDS] = {
        [ACK] = "ack", [DELAY] = "delay", [E2E] = "e2e", [COMMITS] = "commit"};
    static uint64_t reported[LATENCY_KINDS][BUCKETS];
    cJSON *histograms = cJSON_AddObjectToObject(message, "histograms");
    for (LatencyKind kind = 0; kind < LATENCY_KINDS; kind++) {
        bool is_of_role = (kind == E2E) == (worker->job.role == CONSUME);
        if (kind == COMMITS ? !worker->job.transaction.id : !is_of_role) continue;
        uint64_t *totals = allocate(BUCKETS, sizeof *totals);
        EACH_SEAT (seat, worker) histogram_add_to(&seat->latencies[kind], span, totals);
        cJSON *pairs = new_pairs(totals, span == IN_WINDOW ? NULL : reported[kind]);
        cJSON_AddItemToObject(histograms, names[kind], pairs);
        free(totals);
    }
}

static void add_metrics(cJSON *message, const Worker *worker) {
    cJSON *metrics = cJSON_AddObjectToObject(message, "metrics");
    EACH_SEAT (seat, worker) {
        if (!seat->has_metrics) return;
    }
    for (int kind = 0; kind < METRIC_KINDS; kind++) {
        uint64_t sum = 0;
        EACH_SEAT (seat, worker) sum += counter_get(&seat->metrics[kind]);
        json_put_integer(metrics, metric_names[kind], sum);
    }
}

static cJSON *with_windows(cJSON *message, const Worker *worker) {
    add_histograms(message, worker, IN_WINDOW);
    cJSON *window = cJSON_AddObjectToObject(message, "window");
    json_put_integer(window, "count", total(worker, WINDOW_COUNT));
    json_put_integer(window, "sequence_sum", total(worker, SEQUENCE_SUM));
    cJSON *windows = cJSON_AddArrayToObject(message, "windows");
    EACH_SEAT (seat, worker) {
        cJSON *own = cJSON_CreateObject();
        json_put_integer(own, "count", counter_get(&seat->counts[WINDOW_COUNT]));
        json_put_integer(own, "sequence_sum", counter_get(&seat->counts[SEQUENCE_SUM]));
        cJSON_AddItemToArray(windows, own);
    }
    return message;
}

void reporter_tally(const Worker *worker) { emit(with_windows(message_new("tallied"), worker)); }

static _Noreturn void finish(const Worker *worker) {
    cJSON *done = with_windows(counts(worker, "done"), worker);
    EACH_SEAT (seat, worker) {
        if (!seat->first_error) continue;
        cJSON_AddStringToObject(done, "first_error", seat->first_error);
        break;
    }
    add_metrics(done, worker);
    emit_last(done, 0);
}

static void greet(Worker *worker) {
    while (worker->connected < worker->job.instance_count) {
        if (worker->stopping) finish(worker);
        wakeup_wait(&worker->news, now_ns() + SECOND);
    }
    cJSON *hello = message_new("hello");
    cJSON_AddNumberToObject(hello, "startup_ms",
                            (double)(now_ns() - worker->started_ns) / MILLISECOND);
    json_put_integer(hello, "protocol", PROTOCOL);
    cJSON *versions = client_versions();
    cJSON_AddStringToObject(versions, "library", json_string(versions, "librdkafka"));
    cJSON_AddItemToObject(hello, "versions", versions);
    cJSON_AddStringToObject(hello, "loaded_from", rd_kafka_version_str());
    cJSON_AddItemToObject(hello, "effective", worker->effective);
    cJSON_AddStringToObject(hello, "pool_sha256", worker->pool.sha256);
    json_put_integer(hello, "at_ns", now_ns());
    emit(hello);
}

static bool is_over(const Worker *worker) {
    return worker->finished == worker->job.instance_count ||
           (worker->stopping && now_ns() - GRACE_NS >= worker->deadline_ns);
}

void reporter_run(Worker *worker) {
    greet(worker);
    int64_t next_ns = now_ns() + TICK_NS, ticks = 0;
    while (!is_over(worker)) {
        wakeup_wait(&worker->news, next_ns);
        if (now_ns() < next_ns) continue;
        cJSON *tick = counts(worker, "tick");
        if (++ticks % TICKS_A_SECOND == 0) add_histograms(tick, worker, EVER);
        emit(tick);
        /* After a stall, skip the ticks that were missed. */
        next_ns += ((now_ns() - next_ns) / TICK_NS + 1) * TICK_NS;
    }
    finish(worker);
}
