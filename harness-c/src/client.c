#include "client.h"

#include <stdio.h>
#include <sys/param.h>

#include "output.h"
#include "settings.h"
#include "token.h"

#define CONNECT_NS (30 * SECOND)
#define RETRY_MS 20

#ifdef __clang__
#define COMPILER __VERSION__
#else
#define COMPILER "gcc " __VERSION__
#endif

const char *const metric_names[METRIC_KINDS] = {
    "tx", "tx_bytes", "rx", "rx_bytes", "txmsgs", "txmsg_bytes", "rxmsgs", "rxmsg_bytes",
};

cJSON *client_versions(void) {
    /* librdkafka's version string would describe any Git repository around the build. */
    int number = rd_kafka_version();
    char version[16];
    snprintf(version, sizeof version, "%d.%d.%d", number >> 24, number >> 16 & 255,
             number >> 8 & 255);
    cJSON *versions = cJSON_CreateObject();
    cJSON_AddStringToObject(versions, "librdkafka", version);
    cJSON_AddStringToObject(versions, "compiler", COMPILER);
    return versions;
}

static void on_error(rd_kafka_t *client, int error, const char *reason, void *seat) {
    (void)client, (void)seat;
    if (error == RD_KAFKA_RESP_ERR__FATAL) fail("%s", reason);
    fprintf(stderr, "%s: %s\n", rd_kafka_err2str(error), reason);
}

static int on_statistics(rd_kafka_t *client, char *text, size_t length, void *opaque) {
    (void)client, (void)length;
    Seat *seat = opaque;
    cJSON *statistics = cJSON_Parse(text);
    for (int kind = 0; kind < METRIC_KINDS; kind++) {
        const cJSON *value = cJSON_GetObjectItemCaseSensitive(statistics, metric_names[kind]);
        if (cJSON_IsNumber(value)) counter_set(&seat->metrics[kind], value->valuedouble);
    }
    if (statistics) seat->has_metrics = true;
    cJSON_Delete(statistics);
    return 0;
}

rd_kafka_conf_t *client_configure(Seat *seat) {
    rd_kafka_conf_t *conf = settings_apply(seat->worker->job.settings);
    if (seat->instance->group) rd_kafka_conf_set(conf, "group.id", seat->instance->group, NULL, 0);
    rd_kafka_conf_set_opaque(conf, seat);
    rd_kafka_conf_set_error_cb(conf, on_error);
    rd_kafka_conf_set_stats_cb(conf, on_statistics);
    return conf;
}

static rd_kafka_resp_err_t find_leaders(rd_kafka_t *client, rd_kafka_topic_t *topic,
                                        int timeout_ms) {
    const rd_kafka_metadata_t *metadata;
    rd_kafka_resp_err_t error = rd_kafka_metadata(client, false, topic, &metadata, timeout_ms);
    if (error) return error;
    const rd_kafka_metadata_topic_t *found = metadata->topics;
    error = metadata->topic_cnt > 0 ? found->err : RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC;
    if (!error && found->partition_cnt == 0) error = RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE;
    for (int i = 0; !error && i < found->partition_cnt; i++)
        if (found->partitions[i].leader < 0) error = RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE;
    rd_kafka_metadata_destroy(metadata);
    return error;
}

void client_await_metadata(rd_kafka_t *client, const char *name) {
    int64_t deadline_ns = now_ns() + CONNECT_NS;
    /* Never released: librdkafka forgets a topic, and its leaders, with the last handle. */
    rd_kafka_topic_t *topic = rd_kafka_topic_new(client, name, NULL);
    if (!topic) fail("cannot use topic %s: %s", name, rd_kafka_err2str(rd_kafka_last_error()));
    rd_kafka_resp_err_t error;
    while ((error = find_leaders(client, topic, MAX(deadline_ns - now_ns(), 0) / MILLISECOND))) {
        sleep_ms(RETRY_MS);
        if (now_ns() >= deadline_ns)
            fail("no metadata for topic %s: %s", name, rd_kafka_err2str(error));
    }
}

rd_kafka_t *client_new(const Job *job, rd_kafka_type_t type, rd_kafka_conf_t *conf) {
    char why[512];
    if (job->token_file) token_configure(conf, job->token_file);
    rd_kafka_t *client = rd_kafka_new(type, conf, why, sizeof why);
    if (!client) fail("%s", why);
    if (job->token_file && rd_kafka_sasl_background_callbacks_enable(client))
        fail("cannot serve the token's callback");
    return client;
}

static rd_kafka_t *open_client(const Seat *seat, rd_kafka_conf_t *conf) {
    const Job *job = &seat->worker->job;
    rd_kafka_type_t type = job->role == PRODUCE ? RD_KAFKA_PRODUCER : RD_KAFKA_CONSUMER;
    rd_kafka_t *client = client_new(job, type, conf);
    if (type == RD_KAFKA_CONSUMER && rd_kafka_poll_set_consumer(client))
        fail("a consumer needs the setting group.id");
    const cJSON *topic;
    cJSON_ArrayForEach (topic, seat->instance->topics) client_await_metadata(client, topic->string);
    return client;
}

void client_announce(Seat *seat, rd_kafka_t *client) {
    Worker *worker = seat->worker;
    if (seat->index == 0)
        worker->effective = client ? settings_effective(client) : cJSON_CreateObject();
    worker->connected++;
    wakeup_signal(&worker->news);
}

rd_kafka_t *client_connect(Seat *seat, rd_kafka_conf_t *conf) {
    rd_kafka_t *client = seat->worker->job.null_client ? NULL : open_client(seat, conf);
    client_announce(seat, client);
    return client;
}
