#include "job.h"

#include <stdio.h>
#include <string.h>

#include "output.h"

#define DEFAULT_POLL_BATCH 500

static int64_t whole_field(const cJSON *object, const char *name, int64_t least, int64_t most) {
    return json_whole(cJSON_GetObjectItemCaseSensitive(object, name), name, least, most);
}

static Instance parse_instance(const cJSON *json) {
    if (!cJSON_IsObject(json)) fail("an instance must be an object");
    json_refuse_unknown(json, "instance field", WORDS("id", "first", "topics", "group"));
    Instance instance = {
        .id = whole_field(json, "id", 0, UINT32_MAX),
        .first = whole_field(json, "first", 0, JSON_WHOLE_MAX),
        .topics = json_field(json, "topics", cJSON_IsObject),
        .group = cJSON_HasObjectItem(json, "group") ? json_string(json, "group") : NULL,
    };
    const cJSON *topic, *partition;
    size_t count = 0;
    cJSON_ArrayForEach (topic, instance.topics) {
        if (!cJSON_IsArray(topic)) fail("topic %s needs a list of partitions", topic->string);
        count += cJSON_GetArraySize(topic);
    }
    instance.places = allocate(count, sizeof(Place));
    cJSON_ArrayForEach (topic, instance.topics) {
        cJSON_ArrayForEach (partition, topic) {
            instance.places[instance.place_count++] =
                (Place){topic->string, json_whole(partition, "a partition", 0, INT32_MAX)};
        }
    }
    return instance;
}

static void parse_instances(Job *job, const cJSON *list) {
    job->instances = allocate(cJSON_GetArraySize(list), sizeof(Instance));
    const cJSON *item;
    cJSON_ArrayForEach (item, list) {
        Instance instance = job->instances[job->instance_count++] = parse_instance(item);
        if (job->role == CONSUME) continue;
        if (cJSON_GetArraySize(instance.topics) != 1) fail("a producer takes one topic");
        if (job->partitioner == ROUND_ROBIN && instance.place_count == 0)
            fail("round-robin needs at least one partition");
    }
    if (job->instance_count == 0) fail("the job has no instances");
}

static size_t parse_poll_batch(const cJSON *job) {
    if (!cJSON_HasObjectItem(job, "options")) return DEFAULT_POLL_BATCH;
    const cJSON *options = json_field(job, "options", cJSON_IsObject);
    json_refuse_unknown(options, "option", WORDS("poll_batch"));
    return options->child ? whole_field(options, "poll_batch", 1, INT32_MAX) : DEFAULT_POLL_BATCH;
}

Job job_parse(const Message *message) {
    const cJSON *json = message->json;
    if (strcmp(message->type, "job") != 0) fail("expected a job, not %s", message->type);
    json_refuse_unknown(json, "job field",
                        WORDS("type", "protocol", "role", "pool", "settings", "options",
                              "instances", "partitioner", "stamp", "commit", "scratch",
                              "null_client"));
    int protocol = whole_field(json, "protocol", 0, INT32_MAX);
    if (protocol != PROTOCOL) fail("this harness speaks protocol %d, not %d", PROTOCOL, protocol);
    Job job = {
        .role = json_choice(json, "role", WORDS("produce", "consume")),
        .partitioner = json_choice(json, "partitioner", WORDS("round-robin", "library")),
        .stamp = json_choice(json, "stamp", WORDS("none", "prefix", "header")),
        .pool = json_string(json, "pool"),
        .settings = json_field(json, "settings", cJSON_IsObject),
        .poll_batch = parse_poll_batch(json),
        .null_client = cJSON_IsTrue(cJSON_GetObjectItemCaseSensitive(json, "null_client")),
    };
    if (cJSON_HasObjectItem(json, "commit"))
        job.commit = json_choice(json, "commit", WORDS("none", "sync", "async"));
    parse_instances(&job, json_field(json, "instances", cJSON_IsArray));
    return job;
}

int64_t offset_of(const cJSON *offsets, Place place) {
    char partition[12];
    snprintf(partition, sizeof partition, "%d", place.partition);
    const cJSON *topic = cJSON_GetObjectItemCaseSensitive(offsets, place.topic);
    const cJSON *offset = cJSON_GetObjectItemCaseSensitive(topic, partition);
    if (!offset) fail("no offset for partition %s of %s", partition, place.topic);
    return json_whole(offset, "an offset", 0, JSON_WHOLE_MAX);
}
