/* Where a consumer's records come from: librdkafka, or the pool. */
#pragma once

#include <rdkafka.h>

#include "commits.h"
#include "worker.h"

/* The longest that an idle consumer stays in the library, and so the longest that an order waits.
 */
#define WAIT_MS 50

typedef struct {
    Seat *seat;
    /* NULL under `null_client`. */
    rd_kafka_t *client;
    rd_kafka_queue_t *queue;
    rd_kafka_topic_partition_list_t *assignment;
    /* The batch call moves the position past an end-of-partition notice, as if it were a record. */
    bool position_is_off;
    Commits commits;
    /* What `source_take` took. */
    rd_kafka_message_t **batch;
    /* The null client's records, its next pool entry, its place, and what each place has left. */
    rd_kafka_message_t *invented;
    size_t entry, place;
    int64_t *left;
} Source;

Source source_connect(Seat *seat);
void source_follow(Source *source, const cJSON *offsets);
void source_rewind(Source *source, const cJSON *starts, const cJSON *ends);
/* Gives up the assignment, and drops whatever is buffered. */
void source_release(Source *source);
/* Commits what it has read, and leaves its group. */
void source_leave(Source *source);
/* One poll: puts what is ready in `batch`, up to `limit` records; waits only if nothing is. Returns
 * the count. */
size_t source_take(Source *source, size_t limit, int wait_ms);
/* Frees the `taken` records in `batch`. */
void source_discard(const Source *source, size_t taken);
/* The record's index among the instance's places. */
size_t source_place_of(const Source *source, const rd_kafka_message_t *record);
/* Negative if unknown. */
int64_t source_position(const Source *source);
