#include "sink.h"

#include <stdlib.h>

#include "audit.h"
#include "client.h"
#include "output.h"
#include "stamp.h"

_Static_assert(sizeof(void *) >= sizeof(int64_t),
               "a due time travels as a record's opaque pointer");

static void acknowledge(Seat *seat, size_t bytes, int64_t timed_from_ns) {
    if (timed_from_ns)
        histogram_record(&seat->latencies[ACK], now_ns() - timed_from_ns,
                         in_window(seat->worker, timed_from_ns));
    count(seat, BYTES, bytes);
    count(seat, ACKNOWLEDGED, 1);
}

static void count_failure(Seat *seat, rd_kafka_resp_err_t error) {
    if (!seat->first_error) seat->first_error = strdup(rd_kafka_err2str(error));
    count(seat, FAILED, 1);
}

static void on_delivery(rd_kafka_t *client, const rd_kafka_message_t *message, void *seat) {
    (void)client;
    const Job *job = &((const Seat *)seat)->worker->job;
    if (job->audit) audit_delivery(stamp_of(message, job->stamp), message->err);
    if (message->err)
        count_failure(seat, message->err);
    else
        acknowledge(seat, message->key_len + message->len, (intptr_t)message->_private);
}

static void on_reports_ready(rd_kafka_t *client, void *wakeup) {
    (void)client;
    wakeup_signal(wakeup);
}

static Sink connect_outbox(Seat *seat) {
    Outbox *outbox = outbox_open(seat, seat->worker->job.settings);
    const cJSON *topic;
    cJSON_ArrayForEach (topic, seat->instance->topics)
        client_await_metadata(outbox->client, topic->string);
    client_announce(seat, outbox->client);
    return (Sink){.seat = seat, .outbox = outbox};
}

Sink sink_connect(Seat *seat) {
    if (seat->worker->job.transaction.id) return connect_outbox(seat);
    rd_kafka_conf_t *conf = client_configure(seat);
    rd_kafka_conf_set_dr_msg_cb(conf, on_delivery);
    Sink sink = {.seat = seat, .client = client_connect(seat, conf)};
    if (!sink.client) return sink;
    sink.topics = allocate(seat->instance->topic_count, sizeof *sink.topics);
    const cJSON *topic = seat->instance->topics->child;
    for (size_t i = 0; topic; i++, topic = topic->next)
        sink.topics[i] = rd_kafka_topic_new(sink.client, topic->string, NULL);
    /* rd_kafka_poll cannot do the waiting: it counts in milliseconds. */
    rd_kafka_queue_cb_event_enable(rd_kafka_queue_get_main(sink.client), on_reports_ready,
                                   &seat->wakeup);
    /* The wakeup is signalled only when the queue stops being empty. */
    sink_serve(&sink);
    return sink;
}

static rd_kafka_headers_t *headers_of(const Job *job, const Outgoing *record) {
    rd_kafka_headers_t *headers = rd_kafka_headers_new(job->header_count + 1);
    for (size_t i = 0; i < job->header_count; i++)
        rd_kafka_header_add(headers, job->headers[i], -1, record->headers[i].start,
                            record->headers[i].length);
    if (record->stamp)
        rd_kafka_header_add(headers, STAMP_HEADER_NAME, -1, record->stamp, sizeof(Stamp));
    return headers;
}

static rd_kafka_resp_err_t produce_with_headers(const Sink *sink, const Outgoing *record) {
    const Entry *entry = &record->entry;
    rd_kafka_headers_t *headers = headers_of(&sink->seat->worker->job, record);
    rd_kafka_resp_err_t error = rd_kafka_producev(
        sink->client, RD_KAFKA_V_RKT(sink->topics[record->topic]),
        RD_KAFKA_V_PARTITION(record->partition), RD_KAFKA_V_MSGFLAGS(RD_KAFKA_MSG_F_COPY),
        RD_KAFKA_V_VALUE(entry->value, entry->value_length),
        RD_KAFKA_V_KEY(entry->key, entry->key_length), RD_KAFKA_V_HEADERS(headers),
        RD_KAFKA_V_OPAQUE((void *)(intptr_t)record->timed_from_ns), RD_KAFKA_V_END);
    /* Only a record that was taken owns its headers. */
    if (error) rd_kafka_headers_destroy(headers);
    return error;
}

static rd_kafka_resp_err_t produce(const Sink *sink, const Outgoing *record) {
    if (record->stamp || sink->seat->worker->job.header_count)
        return produce_with_headers(sink, record);
    const Entry *entry = &record->entry;
    int outcome =
        rd_kafka_produce(sink->topics[record->topic], record->partition, RD_KAFKA_MSG_F_COPY,
                         entry->value, entry->value_length, entry->key, entry->key_length,
                         (void *)(intptr_t)record->timed_from_ns);
    return outcome == 0 ? RD_KAFKA_RESP_ERR_NO_ERROR : rd_kafka_last_error();
}

void sink_rest_until(Sink *sink, int64_t next_ns) {
    if (!sink->outbox || !outbox_is_due(sink->outbox, next_ns)) return;
    const Unreported *end = sink->unreported + sink->outbox->size;
    rd_kafka_resp_err_t error = outbox_finish(sink->outbox, NULL);
    for (const Unreported *each = sink->unreported; each < end; each++) {
        if (sink->seat->worker->job.audit) audit_delivery(each->stamp, error);
        if (error)
            count_failure(sink->seat, error);
        else
            acknowledge(sink->seat, each->bytes, each->timed_from_ns);
    }
}

static void send_in_transaction(Sink *sink, const Outgoing *record) {
    const Job *job = &sink->seat->worker->job;
    const Entry *entry = &record->entry;
    size_t place = sink->outbox->size;
    if (place == sink->room) {
        sink->room = 2 * sink->room + 256;
        sink->unreported = reallocarray(sink->unreported, sink->room, sizeof(Unreported));
        if (!sink->unreported) fail("out of memory");
    }
    sink->unreported[place] = (Unreported){
        .bytes = entry->key_length + entry->value_length,
        .timed_from_ns = record->timed_from_ns,
    };
    if (job->audit)
        sink->unreported[place].stamp = stamp_read(record->stamp ? record->stamp : entry->value);
    count(sink->seat, ATTEMPTED, 1);
    outbox_send(sink->outbox,
                (Record){
                    cJSON_GetArrayItem(sink->seat->instance->topics, record->topic)->string,
                    record->partition,
                    *entry,
                    record->stamp || job->header_count ? headers_of(job, record) : NULL,
                });
    sink_rest_until(sink, now_ns());
}

bool sink_offer(Sink *sink, const Outgoing *record) {
    if (sink->outbox) {
        send_in_transaction(sink, record);
        return true;
    }
    uint64_t most = sink->seat->worker->job.outstanding;
    if (most && outstanding(sink->seat) >= most) return false;
    rd_kafka_resp_err_t error = sink->client ? produce(sink, record) : RD_KAFKA_RESP_ERR_NO_ERROR;
    if (error == RD_KAFKA_RESP_ERR__QUEUE_FULL) return false;
    count(sink->seat, ATTEMPTED, 1);
    if (error && sink->seat->worker->job.audit)
        audit_delivery(stamp_read(record->stamp ? record->stamp : record->entry.value), error);
    if (error)
        count_failure(sink->seat, error);
    else if (!sink->client)
        acknowledge(sink->seat, record->entry.key_length + record->entry.value_length,
                    record->timed_from_ns);
    return true;
}

void sink_serve(const Sink *sink) {
    if (sink->client) rd_kafka_poll(sink->client, 0);
}
