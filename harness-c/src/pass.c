#include "pass.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <zlib.h>

#include "output.h"
#include "work.h"

/* While records flow, the budget is checked once in this many. */
#define RECORDS_A_CHECK 256

/* How long the next call may wait, or 0 when it is time to end. */
static int next_wait_ms(const Worker *worker, int64_t start_ns, int64_t duration_ns) {
    int64_t left_ns = duration_ns - (now_ns() - start_ns);
    if (left_ns <= 0 || worker->stopping) return 0;
    return MIN((left_ns - 1) / MILLISECOND + 1, WAIT_MS);
}

static bool is_last(const Worker *worker, Order *order) {
    return ++order->finished == worker->job.instance_count;
}

void take_part_in_rest(Source *source, Order *rest) {
    const Worker *worker = source->seat->worker;
    source_release(source);
    int64_t start_ns = now_ns();
    for (int wait_ms; (wait_ms = next_wait_ms(worker, start_ns, rest->duration_ns));)
        source_discard(source, source_take(source, SIZE_MAX, wait_ms));
    if (is_last(worker, rest)) emit(message_new("rested"));
}

static void add_to_digest(struct Digest *digest, const rd_kafka_message_t *record) {
    digest->records++;
    /* Given NULL, zlib starts again. */
    if (record->key) digest->crc = crc32(digest->crc, record->key, record->key_len);
    if (record->payload) digest->crc = crc32(digest->crc, record->payload, record->len);
}

static void count_records(Source *source, Share *share, size_t first, size_t taken) {
    size_t bytes = 0;
    for (size_t i = first; i < first + taken; i++) {
        const rd_kafka_message_t *record = source->batch[i];
        bytes += record->key_len + record->len;
        if (share->digests) add_to_digest(&share->digests[source_place_of(source, record)], record);
    }
    share->records += taken;
    share->bytes += bytes;
    count(source->seat, BYTES, bytes);
    count(source->seat, RECEIVED, taken);
}

/* Returns how many records it counted. With work, the pass can end in the middle of a poll. */
static size_t read_batch(Source *source, Share *share, const Order *pass, size_t limit,
                         int wait_ms) {
    const Worker *worker = source->seat->worker;
    size_t taken = source_take(source, limit, wait_ms), counted = 0;
    if (!has_work(&worker->job) || pass->digest) count_records(source, share, 0, counted = taken);
    while (counted < taken && next_wait_ms(worker, pass->start_ns, pass->duration_ns)) {
        count_records(source, share, counted++, 1);
        do_work(&worker->job);
    }
    source_discard(source, taken);
    return counted;
}

static void read_share(Source *source, Share *share, const Order *pass, int64_t wanted) {
    int wait_ms;
    while (share->records < wanted &&
           (wait_ms = next_wait_ms(source->seat->worker, pass->start_ns, pass->duration_ns))) {
        int64_t check_at = MIN(share->records + RECORDS_A_CHECK, wanted);
        /* Only the first call may wait, so that a trickle cannot outlast the budget. */
        while (share->records < check_at &&
               read_batch(source, share, pass, wanted - share->records, wait_ms))
            wait_ms = 0;
    }
    share->end_ns = now_ns();
}

static void add_digests(cJSON *digests, const Seat *seat) {
    for (size_t i = 0; i < seat->instance->place_count; i++) {
        Place place = seat->instance->places[i];
        cJSON *topic = cJSON_GetObjectItemCaseSensitive(digests, place.topic);
        if (!topic) topic = cJSON_AddObjectToObject(digests, place.topic);
        char partition[12];
        snprintf(partition, sizeof partition, "%d", place.partition);
        struct Digest digest = seat->share.digests[i];
        cJSON_AddItemToObject(topic, partition, json_pair(digest.records, digest.crc));
    }
}

static void answer(const Worker *worker, const Order *pass) {
    cJSON *passed = message_new("passed");
    cJSON *digests = pass->digest ? cJSON_AddObjectToObject(passed, "digests") : NULL;
    Share all = {0};
    for (size_t i = 0; i < worker->job.instance_count; i++) {
        const Share *share = &worker->seats[i].share;
        all.end_ns = MAX(all.end_ns, share->end_ns);
        all.records += share->records;
        all.bytes += share->bytes;
        all.position = MIN(all.position, share->position) < 0 ? -1 : all.position + share->position;
        if (digests) add_digests(digests, &worker->seats[i]);
    }
    json_put_integer(passed, "start_ns", pass->start_ns);
    json_put_integer(passed, "end_ns", all.end_ns);
    json_put_integer(passed, "records", all.records);
    json_put_integer(passed, "bytes", all.bytes);
    if (all.position >= 0) json_put_integer(passed, "position", all.position);
    emit(passed);
}

void take_part_in_pass(Source *source, Order *pass) {
    Seat *seat = source->seat;
    const Instance *instance = seat->instance;
    int64_t wanted = 0, unset = 0;
    for (size_t i = 0; i < instance->place_count; i++) {
        wanted += offset_of(pass->ends, instance->places[i]);
        if (pass->starts) wanted -= offset_of(pass->starts, instance->places[i]);
    }
    Share share = {.digests = pass->digest ? allocate(instance->place_count, sizeof *share.digests)
                                           : NULL};
    source_release(source);

    pthread_barrier_wait(&seat->worker->together);
    atomic_compare_exchange_strong(&pass->start_ns, &unset, now_ns());
    source_rewind(source, pass->starts, pass->ends);
    read_share(source, &share, pass, wanted);

    share.position = source_position(source);
    free(seat->share.digests);
    seat->share = share;
    if (is_last(seat->worker, pass)) answer(seat->worker, pass);
}
