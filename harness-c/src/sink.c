#include "sink.h"

#include "client.h"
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
    if (message->err)
        count_failure(seat, message->err);
    else
        acknowledge(seat, message->key_len + message->len, (intptr_t)message->_private);
}

static void on_reports_ready(rd_kafka_t *client, void *wakeup) {
    (void)client;
    wakeup_signal(wakeup);
}

Sink sink_connect(Seat *seat) {
    rd_kafka_conf_t *conf = client_configure(seat);
    rd_kafka_conf_set_dr_msg_cb(conf, on_delivery);
    Sink sink = {.seat = seat, .client = client_connect(seat, conf)};
    if (!sink.client) return sink;
    sink.topic = rd_kafka_topic_new(sink.client, seat->instance->topics->child->string, NULL);
    /* rd_kafka_poll cannot do the waiting: it counts in milliseconds. */
    rd_kafka_queue_cb_event_enable(rd_kafka_queue_get_main(sink.client), on_reports_ready,
                                   &seat->wakeup);
    /* The wakeup is signalled only when the queue stops being empty. */
    sink_serve(&sink);
    return sink;
}

static rd_kafka_resp_err_t produce(const Sink *sink, const Outgoing *record) {
    const Entry *entry = &record->entry;
    void *opaque = (void *)(intptr_t)record->timed_from_ns;
    if (record->header)
        return rd_kafka_producev(
            sink->client, RD_KAFKA_V_RKT(sink->topic), RD_KAFKA_V_PARTITION(record->partition),
            RD_KAFKA_V_MSGFLAGS(RD_KAFKA_MSG_F_COPY),
            RD_KAFKA_V_VALUE(entry->value, entry->value_length),
            RD_KAFKA_V_KEY(entry->key, entry->key_length),
            RD_KAFKA_V_HEADER(STAMP_HEADER_NAME, record->header, sizeof(Stamp)),
            RD_KAFKA_V_OPAQUE(opaque), RD_KAFKA_V_END);
    int outcome =
        rd_kafka_produce(sink->topic, record->partition, RD_KAFKA_MSG_F_COPY, entry->value,
                         entry->value_length, entry->key, entry->key_length, opaque);
    return outcome == 0 ? RD_KAFKA_RESP_ERR_NO_ERROR : rd_kafka_last_error();
}

bool sink_offer(const Sink *sink, const Outgoing *record) {
    rd_kafka_resp_err_t error = sink->client ? produce(sink, record) : RD_KAFKA_RESP_ERR_NO_ERROR;
    if (error == RD_KAFKA_RESP_ERR__QUEUE_FULL) return false;
    count(sink->seat, ATTEMPTED, 1);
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
