/* Where a producer's records go: librdkafka, or nowhere. */
#pragma once

#include <rdkafka.h>

#include "worker.h"

typedef struct {
    Seat *seat;
    /* NULL under `null_client`. */
    rd_kafka_t *client;
    rd_kafka_topic_t *topic;
} Sink;

typedef struct {
    Entry entry;
    int32_t partition;
    /* A stamp to send as a header, or NULL. */
    const char *header;
    /* The due time if the acknowledgement is to be timed, else 0. */
    int64_t timed_from_ns;
} Outgoing;

/* From then on, a new delivery report signals the instance's wakeup. */
Sink sink_connect(Seat *seat);
/* False means that the queue is full. */
bool sink_offer(const Sink *sink, const Outgoing *record);
/* Serves the delivery reports that are ready. */
void sink_serve(const Sink *sink);
