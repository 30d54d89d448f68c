#include "source.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "client.h"
#include "group.h"
#include "output.h"

#define COMMIT_WAIT_MS 2000

/* With a callback, a member gives partitions up only between two polls. */
static void on_rebalance(rd_kafka_t *client, rd_kafka_resp_err_t event,
                         rd_kafka_topic_partition_list_t *partitions, void *seat) {
    bool is_given = event == RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS;
    ((Seat *)seat)->revocations += !is_given;
    if (!is_given) commits_before_revoking(client, seat);
    group_change(client, partitions, is_given);
}

Source source_connect(Seat *seat) {
    size_t size = seat->worker->job.poll_batch;
    rd_kafka_conf_t *conf = client_configure(seat);
    if (seat->worker->job.audit) rd_kafka_conf_set_rebalance_cb(conf, on_rebalance);
    Source source = {
        .seat = seat,
        .batch = allocate(size, sizeof *source.batch),
        .client = client_connect(seat, conf),
    };
    if (source.client) {
        source.queue = rd_kafka_queue_get_consumer(source.client);
        source.commits = (Commits){
            .seat = seat,
            .mode = seat->worker->job.commit,
            .client = source.client,
            .queue = source.queue,
            .is_audited = seat->worker->job.audit,
        };
        return source;
    }
    source.invented = allocate(size, sizeof *source.invented);
    source.left = allocate(seat->instance->place_count, sizeof *source.left);
    source.entry = seat->instance->first % seat->worker->pool.count;
    return source;
}

/* Without `offsets`, at offset 0: OFFSET_BEGINNING would cost a lookup before the first fetch. */
static void assign(Source *source, const cJSON *offsets) {
    const Instance *instance = source->seat->instance;
    source->assignment = rd_kafka_topic_partition_list_new(instance->place_count);
    for (size_t i = 0; i < instance->place_count; i++) {
        Place place = instance->places[i];
        int64_t offset = offsets ? offset_of(offsets, place) : 0;
        rd_kafka_topic_partition_list_add(source->assignment, place.topic, place.partition)
            ->offset = offset;
    }
    if (instance->group) {
        group_resume_at(source->client, source->assignment);
        commits_cover(&source->commits, source->assignment);
        source->assignment = NULL;
        return;
    }
    rd_kafka_resp_err_t error = rd_kafka_assign(source->client, source->assignment);
    if (error) fail("cannot assign: %s", rd_kafka_err2str(error));
}

void source_follow(Source *source, const cJSON *offsets) {
    if (source->client) assign(source, offsets);
}

void source_rewind(Source *source, const cJSON *starts, const cJSON *ends) {
    const Instance *instance = source->seat->instance;
    if (source->client) {
        assign(source, starts);
        return;
    }
    for (size_t i = 0; i < instance->place_count; i++)
        source->left[i] = offset_of(ends, instance->places[i]);
    source->place = 0;
}

static bool auto_commits(rd_kafka_t *client) {
    char value[8];
    size_t size = sizeof value;
    rd_kafka_conf_get(rd_kafka_conf(client), "enable.auto.commit", value, &size);
    return strcmp(value, "true") == 0;
}

static void unassign(Source *source) {
    rd_kafka_resp_err_t error = rd_kafka_assign(source->client, NULL);
    if (error) fail("cannot unassign: %s", rd_kafka_err2str(error));
    /* Unassigning commits, and librdkafka starts no fetch while a commit is under way. This request
     * is answered after it, which keeps that wait out of the next pass. */
    if (auto_commits(source->client))
        rd_kafka_committed(source->client, source->assignment, COMMIT_WAIT_MS);
    rd_kafka_topic_partition_list_destroy(source->assignment);
    source->assignment = NULL;
}

void source_release(Source *source) {
    if (!source->client) {
        source->place = source->seat->instance->place_count;
        return;
    }
    if (source->seat->instance->group) group_pause(source->client);
    if (source->assignment) unassign(source);
    while (rd_kafka_queue_length(source->queue) > 0)
        source_discard(source, source_take(source, SIZE_MAX, 0));
}

void source_leave(Source *source) {
    commits_before_revoking(source->client, source->seat);
    rd_kafka_queue_destroy(source->queue);
    rd_kafka_resp_err_t error = rd_kafka_consumer_close(source->client);
    if (error) fprintf(stderr, "cannot leave: %s\n", rd_kafka_err2str(error));
}

static size_t invent(Source *source, size_t limit, int wait_ms) {
    const Pool *pool = &source->seat->worker->pool;
    size_t places = source->seat->instance->place_count;
    while (source->place < places && source->left[source->place] == 0) source->place++;
    if (source->place == places) {
        sleep_ms(wait_ms);
        return 0;
    }
    size_t taken = MIN(limit, (size_t)source->left[source->place]);
    for (size_t i = 0; i < taken; i++) {
        const Entry *entry = &pool->entries[source->entry];
        rd_kafka_message_t *record = source->batch[i] = &source->invented[i];
        record->key = entry->key;
        record->key_len = entry->key_length;
        record->payload = entry->value;
        record->len = entry->value_length;
        source->entry = cycle_next(source->entry, pool->count);
    }
    source->left[source->place] -= taken;
    return taken;
}

/* The library mends a lost connection by itself. Any other error would leave a hole in the count,
 * which only an audit can tell. */
static void tolerate(const rd_kafka_message_t *message, bool goes_on) {
    switch (message->err) {
        case RD_KAFKA_RESP_ERR__PARTITION_EOF:
        case RD_KAFKA_RESP_ERR__TRANSPORT:
        case RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN:
        case RD_KAFKA_RESP_ERR__RESOLVE:
        case RD_KAFKA_RESP_ERR__TIMED_OUT:
            return;
        default:
            if (!goes_on || message->err == RD_KAFKA_RESP_ERR__FATAL)
                fail("cannot consume: %s", rd_kafka_message_errstr(message));
            fprintf(stderr, "%s\n", rd_kafka_message_errstr(message));
    }
}

static size_t fetch_into(Source *source, size_t start, size_t end, int wait_ms) {
    ssize_t taken =
        rd_kafka_consume_batch_queue(source->queue, wait_ms, source->batch + start, end - start);
    if (taken < 0) fail("cannot consume: %s", rd_kafka_err2str(rd_kafka_last_error()));
    return taken;
}

/* The batch call waits until the batch is full, so it is given time only for the first record,
 * unless the job has a timeout of its own for it. */
static size_t fetch(Source *source, size_t limit, int wait_ms) {
    const Job *job = &source->seat->worker->job;
    if (job->poll_batch == 1)
        return (source->batch[0] = rd_kafka_consumer_poll(source->client, wait_ms)) != NULL;
    if (job->poll_timeout_ms >= 0) return fetch_into(source, 0, limit, wait_ms);
    size_t taken = fetch_into(source, 0, limit, 0);
    if (taken > 0 || fetch_into(source, 0, 1, wait_ms) == 0) return taken;
    return limit == 1 ? 1 : 1 + fetch_into(source, 1, limit, 0);
}

static void read_headers(const rd_kafka_message_t *record, size_t expected) {
    rd_kafka_headers_t *headers;
    if (rd_kafka_message_headers(record, &headers) || rd_kafka_header_cnt(headers) < expected)
        fail("a record lacks some of its headers");
}

size_t source_take(Source *source, size_t limit, int wait_ms) {
    limit = MIN(limit, source->seat->worker->job.poll_batch);
    if (!source->client) return invent(source, limit, wait_ms);
    commits_before_poll(&source->commits);
    size_t taken = fetch(source, limit, wait_ms), records = 0;
    for (size_t i = 0; i < taken; i++) {
        rd_kafka_message_t *message = source->batch[i];
        if (message->err) {
            bool is_eviction = commits_note_eviction(&source->commits, message->err);
            tolerate(message, is_eviction || source->seat->worker->job.audit);
            source->position_is_off = true;
            rd_kafka_message_destroy(message);
        } else {
            source->batch[records++] = message;
            source->commits.is_member = true;
        }
    }
    size_t header_count = source->seat->worker->job.header_count;
    for (size_t i = 0; header_count && i < records; i++)
        read_headers(source->batch[i], header_count);
    count(source->seat, POLLS, records > 0);
    source->commits.is_due = records > 0;
    return records;
}

void source_discard(const Source *source, size_t taken) {
    if (!source->client) return;
    for (size_t i = 0; i < taken; i++) rd_kafka_message_destroy(source->batch[i]);
}

size_t source_place_of(const Source *source, const rd_kafka_message_t *record) {
    if (!source->client) return source->place;
    const Instance *instance = source->seat->instance;
    for (size_t i = 0; i < instance->place_count; i++) {
        Place place = instance->places[i];
        if (place.partition == record->partition &&
            strcmp(place.topic, rd_kafka_topic_name(record->rkt)) == 0)
            return i;
    }
    fail("a record came from a partition that is not assigned");
}

int64_t source_position(const Source *source) {
    if (!source->assignment || source->position_is_off ||
        rd_kafka_position(source->client, source->assignment))
        return -1;
    int64_t sum = 0;
    /* A partition that has given nothing yet has a negative marker for its position. */
    for (int i = 0; i < source->assignment->cnt; i++)
        sum += MAX(source->assignment->elems[i].offset, 0);
    return sum;
}
