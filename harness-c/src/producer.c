/* One producer instance's loop. */

#include <sys/param.h>

#include "output.h"
#include "pace.h"
#include "sink.h"
#include "stamp.h"

typedef struct {
    Seat *seat;
    const Worker *worker;
    Sink sink;
    Pace pace;
    /* The next record: the protocol's n, and its indices in the pool, among the topics and among
     * the partitions that each topic has. */
    uint64_t sequence;
    size_t entry, topic, place, partition_count;
    /* A stamp, followed by the rest of the value when it is a prefix. */
    char *stamped;
} Producer;

/* Sleeps until `until_ns`, a change of pace, a delivery report or an order. */
static void wait_and_serve(Producer *producer, int64_t until_ns) {
    if (wakeup_wait(&producer->seat->wakeup, MIN(until_ns, pace_change_ns(&producer->pace))))
        sink_serve(&producer->sink);
}

static Outgoing next_record(const Producer *producer, int64_t due_ns, bool timed) {
    const Job *job = &producer->worker->job;
    const Instance *instance = producer->seat->instance;
    Outgoing record = {
        .entry = producer->worker->pool.entries[producer->entry],
        .headers = pool_headers(&producer->worker->pool, producer->entry),
        .topic = producer->topic,
        .partition = job->partitioner == LIBRARY ? RD_KAFKA_PARTITION_UA
                                                 : instance->places[producer->place].partition,
        .timed_from_ns = timed ? due_ns : 0,
    };
    if (job->stamp == STAMP_NONE) return record;
    if (job->stamp == STAMP_PREFIX)
        record.entry.value =
            memcpy(producer->stamped, record.entry.value, record.entry.value_length);
    else
        record.stamp = producer->stamped;
    stamp_write(producer->stamped, (Stamp){due_ns, instance->id, producer->sequence});
    return record;
}

/* Offers the next record until it is taken. False means that an order came in between. */
static bool send_record(Producer *producer, int64_t due_ns, bool timed) {
    Outgoing record = next_record(producer, due_ns, timed);
    while (!sink_offer(&producer->sink, &record)) {
        wait_and_serve(producer, now_ns() + SECOND);
        if (pace_change(&producer->pace) || producer->worker->stopping) return false;
    }
    producer->sequence++;
    producer->entry = cycle_next(producer->entry, producer->worker->pool.count);
    producer->topic = cycle_next(producer->topic, producer->seat->instance->topic_count);
    if (!producer->topic) producer->place = cycle_next(producer->place, producer->partition_count);
    return true;
}

/* Sends one run, which ends early at the next record to be timed. */
static void send_run(Producer *producer) {
    bool stamped = producer->worker->job.stamp != STAMP_NONE;
    size_t first = producer->sequence % TIMED_EVERY;
    size_t most = MIN(pace_left(&producer->pace), producer->worker->pool.run_length);
    size_t end = MIN(first + most, TIMED_EVERY);
    for (size_t place = first; place < end; place++) {
        bool timed = place == 0;
        if (!send_record(producer, timed || stamped ? now_ns() : 0, timed)) return;
        producer->pace.sent++;
    }
}

static void settle(Producer *producer) {
    Seat *seat = producer->seat;
    if (!seat->settled_ns && !outstanding(seat)) counter_set(&seat->settled_ns, now_ns());
    wait_and_serve(producer, now_ns() + SECOND);
}

static void send_when_due(Producer *producer, int64_t due_ns) {
    int64_t offered_ns = now_ns();
    uint32_t sequence = producer->sequence;
    if (offered_ns < due_ns) {
        wait_and_serve(producer, due_ns);
    } else if (send_record(producer, due_ns, true)) {
        producer->pace.sent++;
        bool counted = in_window(producer->worker, due_ns);
        histogram_record(&producer->seat->latencies[DELAY], offered_ns - due_ns, counted);
        if (counted) count_in_window(producer->seat, sequence);
    }
}

/* No flush: it would cut the last records' linger short, and flatter their latency. */
static void drain(const Producer *producer) {
    Seat *seat = producer->seat;
    int64_t deadline_ns = producer->worker->deadline_ns;
    while (outstanding(seat) && now_ns() < deadline_ns) {
        wakeup_wait(&seat->wakeup, deadline_ns);
        sink_serve(&producer->sink);
    }
}

void producer_run(Seat *seat) {
    const Worker *worker = seat->worker;
    Producer producer = {
        .seat = seat,
        .worker = worker,
        .pace = {seat->index, worker->job.instance_count, &worker->orders, 0},
        .entry = seat->instance->first % worker->pool.count,
        .partition_count = seat->instance->place_count / seat->instance->topic_count,
        .stamped = allocate(MAX(worker->pool.longest_value, sizeof(Stamp)), 1),
        .sink = sink_connect(seat),
    };
    while (!worker->stopping) {
        pace_change(&producer.pace);
        double rate = producer.pace.current->rate;
        int64_t due_ns = rate > 0 ? pace_due_ns(&producer.pace) : 0;
        counter_set(&seat->next_due_ns, due_ns);
        bool is_unpaced = rate < 0 && pace_left(&producer.pace);
        if (!is_unpaced) sink_rest_until(&producer.sink, rate > 0 ? due_ns : INT64_MAX);
        if (is_unpaced)
            send_run(&producer);
        else if (rate < 0)
            settle(&producer);
        else if (rate > 0)
            send_when_due(&producer, due_ns);
        else
            wait_and_serve(&producer, now_ns() + SECOND);
        if (wakeup_check(&seat->wakeup)) sink_serve(&producer.sink);
    }
    sink_rest_until(&producer.sink, INT64_MAX);
    drain(&producer);
}
