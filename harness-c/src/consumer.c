/* One consumer instance's thread: it carries out orders in turn. */

#include "audit.h"
#include "group.h"
#include "output.h"
#include "pass.h"
#include "pipeline.h"
#include "stamp.h"
#include "work.h"

static void time_record(Seat *seat, Stamp stamp, int64_t returned_ns) {
    bool counted = in_window(seat->worker, stamp.due_ns);
    histogram_record(&seat->latencies[E2E], returned_ns - stamp.due_ns, counted);
    if (counted) count_in_window(seat, stamp.sequence);
    if (seat->worker->job.audit) audit_received(stamp);
}

static void receive(Seat *seat, rd_kafka_message_t *const *records, size_t taken) {
    StampPlace place = seat->worker->job.stamp;
    int64_t returned_ns = place == STAMP_NONE ? 0 : now_ns();
    for (size_t i = 0; i < taken; i++) {
        if (place != STAMP_NONE) time_record(seat, stamp_of(records[i], place), returned_ns);
        count(seat, BYTES, records[i]->key_len + records[i]->len);
    }
    count(seat, RECEIVED, taken);
}

static bool is_cut(const Order *order) { return order->next && !order->next->leaves; }

/* Until the next order. */
static void keep_reading(Source *source, const Order *order) {
    Seat *seat = source->seat;
    const Job *job = &seat->worker->job;
    int wait_ms = job->poll_timeout_ms < 0 ? WAIT_MS : job->poll_timeout_ms;
    while (!order->next) {
        size_t taken = source_take(source, SIZE_MAX, wait_ms);
        if (!has_work(job)) receive(seat, source->batch, taken);
        for (size_t i = 0; has_work(job) && i < taken && !is_cut(order); i++) {
            receive(seat, &source->batch[i], 1);
            do_work(job);
        }
        source_discard(source, taken);
    }
}

static void follow(Source *source, const Order *order) {
    Instance *instance = source->seat->instance;
    /* An eviction, also of another member, can have moved partitions. */
    if (instance->group) group_keep_owned(source->client, instance);
    source_release(source);
    source_follow(source, order->starts);
    keep_reading(source, order);
}

/* Serves the group until the next order. */
static void join(Source *source, const Order *order) {
    Seat *seat = source->seat;
    if (!source->client || !seat->instance->group) fail("only an instance with a group can join");
    group_join(source->client, seat->instance);
    if (seat->worker->job.output.topic)
        pipeline_run(source, order);
    else if (seat->worker->job.audit)
        keep_reading(source, order);
    while (!order->next) {
        source_discard(source, source_take(source, SIZE_MAX, WAIT_MS));
        counter_set(&seat->counts[ASSIGNED], group_partition_count(source->client));
    }
    if (!seat->worker->job.audit) group_keep_owned(source->client, seat->instance);
}

void consumer_run(Seat *seat) {
    Source source = source_connect(seat);
    for (Order *order = &seat->worker->orders; order->kind != STOP;) {
        while (!order->next) wakeup_wait(&seat->wakeup, now_ns() + SECOND);
        order = order->next;
        if (order->kind == JOIN) join(&source, order);
        if (order->kind == FOLLOW) follow(&source, order);
        if (order->kind == PASS) take_part_in_pass(&source, order);
        if (order->kind == REST) take_part_in_rest(&source, order);
        if (order->leaves) source_leave(&source);
    }
}
