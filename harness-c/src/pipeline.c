#include "pipeline.h"

#include <stdio.h>
#include <sys/param.h>

#include "client.h"
#include "group.h"
#include "outbox.h"
#include "work.h"

typedef struct {
    Seat *seat;
    Outbox *outbox;
    Progress progress;
    uint64_t revocations;
    bool must_rewind;
} Pipeline;

static void forget_offsets(Pipeline *pipeline) {
    while (pipeline->progress.offsets->cnt)
        rd_kafka_topic_partition_list_del_by_idx(pipeline->progress.offsets, 0);
}

static void finish(Pipeline *pipeline) {
    if (pipeline->outbox->size && outbox_finish(pipeline->outbox, &pipeline->progress))
        pipeline->must_rewind = true;
    forget_offsets(pipeline);
}

/* What it has read is read again if its partitions may have moved. */
static void check_revocations(Pipeline *pipeline) {
    if (pipeline->revocations == pipeline->seat->revocations) return;
    pipeline->revocations = pipeline->seat->revocations;
    pipeline->must_rewind = true;
    outbox_discard(pipeline->outbox);
    forget_offsets(pipeline);
}

static void forward(Pipeline *pipeline, rd_kafka_message_t *message) {
    const Job *job = &pipeline->seat->worker->job;
    count(pipeline->seat, RECEIVED, 1);
    if (has_work(job)) do_work(job);
    Record record = {.topic = job->output.topic, .partition = message->partition};
    record.entry.key = message->key;
    record.entry.key_length = message->key_len;
    record.entry.value = message->payload;
    record.entry.value_length = message->len;
    rd_kafka_message_detach_headers(message, &record.headers);
    outbox_send(pipeline->outbox, record);

    rd_kafka_topic_partition_list_t *offsets = pipeline->progress.offsets;
    const char *topic = rd_kafka_topic_name(message->rkt);
    rd_kafka_topic_partition_t *next =
        rd_kafka_topic_partition_list_find(offsets, topic, message->partition);
    if (!next) next = rd_kafka_topic_partition_list_add(offsets, topic, message->partition);
    next->offset = message->offset + 1;
    if (job->transaction.id && outbox_is_due(pipeline->outbox, now_ns())) finish(pipeline);
}

void pipeline_run(Source *source, const Order *order) {
    const Output *output = &source->seat->worker->job.output;
    Pipeline pipeline = {
        .seat = source->seat,
        .outbox = outbox_open(source->seat, output->settings),
        .progress = {source->client, rd_kafka_topic_partition_list_new(0)},
    };
    client_await_metadata(pipeline.outbox->client, output->topic);
    while (!order->next) {
        if (outbox_is_due(pipeline.outbox, now_ns())) finish(&pipeline);
        if (pipeline.must_rewind) pipeline.must_rewind = !group_rewind(source->client);
        int64_t left_ms = (pipeline.outbox->deadline_ns - now_ns()) / MILLISECOND + 1;
        size_t taken = source_take(source, SIZE_MAX, MAX(0, MIN(WAIT_MS, left_ms)));
        check_revocations(&pipeline);
        for (size_t i = 0; i < taken && !pipeline.must_rewind; i++)
            forward(&pipeline, source->batch[i]);
        source_discard(source, taken);
    }
    if (order->next->leaves) finish(&pipeline);
}
