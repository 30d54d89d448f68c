/* Where a producer's records go: librdkafka, or nowhere. */
#pragma once

#include <rdkafka.h>

#include "outbox.h"
#include "stamp.h"

/* A record of the open transaction. */
typedef struct {
    size_t bytes;
    int64_t timed_from_ns;
    Stamp stamp;
} Unreported;

typedef struct {
    Seat *seat;
    /* NULL under `null_client`. */
    rd_kafka_t *client;
    rd_kafka_topic_t **topics;
    /* With transactions, in place of those two. */
    Outbox *outbox;
    Unreported *unreported;
    size_t room;
} Sink;

typedef struct {
    Entry entry;
    /* The values of the job's headers. */
    const Bytes *headers;
    size_t topic;
    int32_t partition;
    /* To send as a further header, or NULL. */
    const char *stamp;
    /* The due time if the acknowledgement is to be timed, else 0. */
    int64_t timed_from_ns;
} Outgoing;

/* From then on, a new delivery report signals the instance's wakeup. */
Sink sink_connect(Seat *seat);
/* False means that the queue is full, or that the job allows no more records outstanding. */
bool sink_offer(Sink *sink, const Outgoing *record);
/* No record comes before then, so a transaction that would be due by then ends now. */
void sink_rest_until(Sink *sink, int64_t next_ns);
/* Serves the delivery reports that are ready. */
void sink_serve(const Sink *sink);
