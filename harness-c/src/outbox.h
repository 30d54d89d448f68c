/* Records that succeed or fail together: those of a transaction, or else those of one poll. */
#pragma once

#include <rdkafka.h>

#include "worker.h"

typedef struct {
    const char *topic;
    int32_t partition;
    Entry entry;
    /* NULL, or a list that the outbox takes over. */
    rd_kafka_headers_t *headers;
} Record;

typedef struct {
    Seat *seat;
    const cJSON *settings;
    rd_kafka_t *client;
    int64_t size, deadline_ns;
    double aborts_owed;
    rd_kafka_resp_err_t failure;
    /* Copies of the records of a transaction that is to be aborted. */
    Record *again;
    size_t again_count;
} Outbox;

/* What a pipeline has read. */
typedef struct {
    rd_kafka_t *consumer;
    rd_kafka_topic_partition_list_t *offsets;
} Progress;

Outbox *outbox_open(Seat *seat, const cJSON *settings);
bool outbox_is_due(const Outbox *outbox, int64_t at_ns);
void outbox_send(Outbox *outbox, Record record);
/* Commits, with `progress` if that is not NULL. */
rd_kafka_resp_err_t outbox_finish(Outbox *outbox, const Progress *progress);
/* A producer that cannot abort makes way for a new one, whose start settles the transaction. */
void outbox_discard(Outbox *outbox);
