#include "group.h"

#include <string.h>

#include "clock.h"
#include "output.h"

#define SEEK_MS 10000
#define RETRY_MS 20

static void check(const char *what, rd_kafka_resp_err_t error) {
    if (error) fail("cannot %s: %s", what, rd_kafka_err2str(error));
}

static rd_kafka_topic_partition_list_t *assignment_of(rd_kafka_t *client) {
    rd_kafka_topic_partition_list_t *assignment;
    check("read the assignment", rd_kafka_assignment(client, &assignment));
    return assignment;
}

void group_join(rd_kafka_t *client, const Instance *instance) {
    rd_kafka_topic_partition_list_t *topics = rd_kafka_topic_partition_list_new(1);
    const cJSON *topic;
    cJSON_ArrayForEach (topic, instance->topics)
        rd_kafka_topic_partition_list_add(topics, topic->string, RD_KAFKA_PARTITION_UA);
    check("subscribe", rd_kafka_subscribe(client, topics));
    rd_kafka_topic_partition_list_destroy(topics);
}

int group_partition_count(rd_kafka_t *client) {
    rd_kafka_topic_partition_list_t *assignment = assignment_of(client);
    int count = assignment->cnt;
    rd_kafka_topic_partition_list_destroy(assignment);
    return count;
}

void group_keep_owned(rd_kafka_t *client, Instance *instance) {
    rd_kafka_topic_partition_list_t *assignment = assignment_of(client);
    size_t kept = 0;
    for (size_t i = 0; i < instance->all_place_count; i++) {
        Place place = instance->places[i];
        if (!rd_kafka_topic_partition_list_find(assignment, place.topic, place.partition)) continue;
        instance->places[i] = instance->places[kept];
        instance->places[kept++] = place;
    }
    instance->place_count = kept;
    rd_kafka_topic_partition_list_destroy(assignment);
}

void group_pause(rd_kafka_t *client) {
    rd_kafka_topic_partition_list_t *assignment = assignment_of(client);
    check("pause", rd_kafka_pause_partitions(client, assignment));
    rd_kafka_topic_partition_list_destroy(assignment);
}

static rd_kafka_resp_err_t try_seek(rd_kafka_t *client, rd_kafka_topic_partition_list_t *offsets) {
    rd_kafka_error_t *error = rd_kafka_seek_partitions(client, offsets, SEEK_MS);
    if (error) fail("cannot seek: %s", rd_kafka_error_string(error));
    for (int i = 0; i < offsets->cnt; i++)
        if (offsets->elems[i].err) return offsets->elems[i].err;
    return RD_KAFKA_RESP_ERR_NO_ERROR;
}

/* A partition takes no seek until its group's committed offsets have been asked for. */
static void seek(rd_kafka_t *client, rd_kafka_topic_partition_list_t *offsets) {
    int64_t deadline_ns = now_ns() + SEEK_MS * MILLISECOND;
    rd_kafka_resp_err_t error;
    while ((error = try_seek(client, offsets)) && now_ns() < deadline_ns) sleep_ms(RETRY_MS);
    check("seek", error);
}

static bool is_cooperative(rd_kafka_t *client) {
    return strcmp(rd_kafka_rebalance_protocol(client), "COOPERATIVE") == 0;
}

void group_change(rd_kafka_t *client, const rd_kafka_topic_partition_list_t *partitions,
                  bool takes) {
    if (!is_cooperative(client)) {
        check("assign", rd_kafka_assign(client, takes ? partitions : NULL));
        return;
    }
    rd_kafka_error_t *error =
        (takes ? rd_kafka_incremental_assign : rd_kafka_incremental_unassign)(client, partitions);
    if (error) fail("cannot assign: %s", rd_kafka_error_string(error));
}

void group_resume_at(rd_kafka_t *client, rd_kafka_topic_partition_list_t *offsets) {
    if (offsets->cnt == 0) return;
    seek(client, offsets);
    check("resume", rd_kafka_resume_partitions(client, offsets));
    /* Assigning anew wakes the fetcher, which a seek and a resume leave asleep for up to a second.
     */
    if (is_cooperative(client)) group_change(client, offsets, false);
    group_change(client, offsets, true);
}

bool group_rewind(rd_kafka_t *client) {
    rd_kafka_topic_partition_list_t *offsets = assignment_of(client);
    rd_kafka_resp_err_t error = offsets->cnt ? rd_kafka_committed(client, offsets, SEEK_MS) : 0;
    for (int i = 0; i < offsets->cnt; i++)
        if (offsets->elems[i].err) error = offsets->elems[i].err;
    /* One that is not yet fetching refuses the seek, and will start at its commit. */
    if (!error && offsets->cnt) try_seek(client, offsets);
    rd_kafka_topic_partition_list_destroy(offsets);
    return !error;
}
