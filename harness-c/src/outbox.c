#include "outbox.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "client.h"
#include "output.h"
#include "settings.h"

/* A transaction's own timeout, which librdkafka advises. */
#define NO_TIMEOUT (-1)
#define ROOM_CHECK_MS 10
#define AFTER_ERROR_MS 100

static const Transaction *transaction_of(const Outbox *outbox) {
    const Transaction *transaction = &outbox->seat->worker->job.transaction;
    return transaction->id ? transaction : NULL;
}

static rd_kafka_resp_err_t logged(rd_kafka_error_t *error) {
    rd_kafka_resp_err_t code = rd_kafka_error_code(error);
    if (error) fprintf(stderr, "%s\n", rd_kafka_error_string(error));
    rd_kafka_error_destroy(error);
    return code;
}

static void on_delivery(rd_kafka_t *client, const rd_kafka_message_t *message, void *outbox) {
    (void)client;
    if (message->err) ((Outbox *)outbox)->failure = message->err;
}

static rd_kafka_resp_err_t connect_producer(Outbox *outbox) {
    const Transaction *transaction = transaction_of(outbox);
    rd_kafka_conf_t *conf = settings_apply(outbox->settings);
    rd_kafka_conf_set_opaque(conf, outbox);
    rd_kafka_conf_set_dr_msg_cb(conf, on_delivery);
    if (transaction) {
        char text[512];
        snprintf(text, sizeof text, "%s-%u", transaction->id, outbox->seat->instance->id);
        rd_kafka_conf_set(conf, "transactional.id", text, NULL, 0);
        snprintf(text, sizeof text, "%lld", (long long)transaction->timeout_ms);
        rd_kafka_conf_set(conf, "transaction.timeout.ms", text, NULL, 0);
    }
    outbox->client = client_new(&outbox->seat->worker->job, RD_KAFKA_PRODUCER, conf);
    return transaction ? logged(rd_kafka_init_transactions(outbox->client, NO_TIMEOUT)) : 0;
}

Outbox *outbox_open(Seat *seat, const cJSON *settings) {
    Outbox *outbox = allocate(1, sizeof *outbox);
    *outbox = (Outbox){.seat = seat, .settings = settings, .deadline_ns = INT64_MAX};
    rd_kafka_resp_err_t error = connect_producer(outbox);
    if (error) fail("cannot start transactions: %s", rd_kafka_err2str(error));
    return outbox;
}

bool outbox_is_due(const Outbox *outbox, int64_t at_ns) {
    const Transaction *transaction = transaction_of(outbox);
    return outbox->size > 0 &&
           (!transaction || outbox->size >= transaction->records || at_ns >= outbox->deadline_ns);
}

static void offer(Outbox *outbox, Record record) {
    const Entry *entry = &record.entry;
    while (!outbox->failure) {
        rd_kafka_resp_err_t error = rd_kafka_producev(
            outbox->client, RD_KAFKA_V_TOPIC(record.topic), RD_KAFKA_V_PARTITION(record.partition),
            RD_KAFKA_V_MSGFLAGS(RD_KAFKA_MSG_F_COPY),
            RD_KAFKA_V_VALUE(entry->value, entry->value_length),
            RD_KAFKA_V_KEY(entry->key, entry->key_length), RD_KAFKA_V_HEADERS(record.headers),
            RD_KAFKA_V_END);
        if (!error) return;
        if (error == RD_KAFKA_RESP_ERR__QUEUE_FULL)
            rd_kafka_poll(outbox->client, ROOM_CHECK_MS);
        else
            outbox->failure = error;
    }
    /* Only a record that was taken owns its headers. */
    if (record.headers) rd_kafka_headers_destroy(record.headers);
}

static void *copy_of(const void *bytes, size_t length) {
    return bytes ? memcpy(allocate(length, 1), bytes, length) : NULL;
}

static void keep_copy(Outbox *outbox, Record record) {
    record.entry.key = copy_of(record.entry.key, record.entry.key_length);
    record.entry.value = copy_of(record.entry.value, record.entry.value_length);
    record.headers = record.headers ? rd_kafka_headers_copy(record.headers) : NULL;
    outbox->again = reallocarray(outbox->again, outbox->again_count + 1, sizeof record);
    if (!outbox->again) fail("out of memory");
    outbox->again[outbox->again_count++] = record;
}

void outbox_send(Outbox *outbox, Record record) {
    const Transaction *transaction = transaction_of(outbox);
    if (outbox->size++ == 0 && transaction) {
        outbox->deadline_ns = now_ns() + transaction->every_ns;
        outbox->aborts_owed += transaction->abort_share;
        outbox->failure = logged(rd_kafka_begin_transaction(outbox->client));
    }
    if (outbox->aborts_owed >= 1) keep_copy(outbox, record);
    offer(outbox, record);
}

static void clear(Outbox *outbox) {
    for (Record *each = outbox->again; each < outbox->again + outbox->again_count; each++) {
        free(each->entry.key);
        free(each->entry.value);
        if (each->headers) rd_kafka_headers_destroy(each->headers);
    }
    outbox->size = outbox->again_count = outbox->failure = 0;
    outbox->deadline_ns = INT64_MAX;
}

static void abort_and_send_again(Outbox *outbox) {
    rd_kafka_t *client = outbox->client;
    /* An abort would drop what is still queued. */
    rd_kafka_flush(client, NO_TIMEOUT);
    if (!outbox->failure) outbox->failure = logged(rd_kafka_abort_transaction(client, NO_TIMEOUT));
    if (!outbox->failure) outbox->failure = logged(rd_kafka_begin_transaction(client));
    for (Record *each = outbox->again; each < outbox->again + outbox->again_count; each++) {
        offer(outbox, *each);
        each->headers = NULL;
    }
}

static rd_kafka_resp_err_t commit_transaction(Outbox *outbox, const Progress *progress) {
    if (outbox->aborts_owed >= 1) {
        outbox->aborts_owed--;
        abort_and_send_again(outbox);
    }
    int64_t began_ns = now_ns();
    rd_kafka_resp_err_t error = outbox->failure;
    if (!error && progress) {
        rd_kafka_consumer_group_metadata_t *group =
            rd_kafka_consumer_group_metadata(progress->consumer);
        error = logged(rd_kafka_send_offsets_to_transaction(outbox->client, progress->offsets,
                                                            group, NO_TIMEOUT));
        rd_kafka_consumer_group_metadata_destroy(group);
    }
    if (!error) error = logged(rd_kafka_commit_transaction(outbox->client, NO_TIMEOUT));
    if (!error)
        histogram_record(&outbox->seat->latencies[COMMITS], now_ns() - began_ns,
                         in_window(outbox->seat->worker, began_ns));
    return error;
}

static rd_kafka_resp_err_t flush_and_commit(Outbox *outbox, const Progress *progress) {
    rd_kafka_flush(outbox->client, NO_TIMEOUT);
    rd_kafka_resp_err_t error = outbox->failure;
    if (!error) error = rd_kafka_commit(progress->consumer, progress->offsets, false);
    if (error) fprintf(stderr, "cannot commit: %s\n", rd_kafka_err2str(error));
    return error;
}

rd_kafka_resp_err_t outbox_finish(Outbox *outbox, const Progress *progress) {
    rd_kafka_resp_err_t error =
        (transaction_of(outbox) ? commit_transaction : flush_and_commit)(outbox, progress);
    if (error) outbox_discard(outbox);
    clear(outbox);
    return error;
}

void outbox_discard(Outbox *outbox) {
    if (transaction_of(outbox) && outbox->size > 0 &&
        logged(rd_kafka_abort_transaction(outbox->client, NO_TIMEOUT))) {
        /* The old one is left as it is, since closing it can wait for a broker that is gone. */
        do {
            sleep_ms(AFTER_ERROR_MS);
        } while (connect_producer(outbox));
    }
    clear(outbox);
}
