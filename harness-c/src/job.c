#include "job.h"

#include <stdio.h>
#include <string.h>

#include "output.h"

#define DEFAULT_POLL_BATCH 500

static int64_t whole_field(const cJSON *object, const char *name, int64_t least, int64_t most) {
    return json_whole(cJSON_GetObjectItemCaseSensitive(object, name), name, least, most);
}

static int64_t optional_field(const cJSON *object, const char *name, int64_t least,
                              int64_t missing) {
    return cJSON_HasObjectItem(object, name) ? whole_field(object, name, least, INT32_MAX)
                                             : missing;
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
        instance.topic_count++;
    }
    instance.all_place_count = count;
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
        if (job->role == PRODUCE && instance.place_count == 0)
            fail("a producer needs at least one partition");
    }
    if (job->instance_count == 0) fail("the job has no instances");
}

static void parse_options(Job *job, const cJSON *options) {
    json_refuse_unknown(options, "option", WORDS("poll_batch", "poll_timeout"));
    job->poll_batch = optional_field(options, "poll_batch", 1, DEFAULT_POLL_BATCH);
    job->poll_timeout_ms = optional_field(options, "poll_timeout", 0, -1);
}

static void parse_headers(Job *job, const cJSON *names) {
    job->headers = allocate(cJSON_GetArraySize(names), sizeof *job->headers);
    const cJSON *name;
    cJSON_ArrayForEach (name, names) {
        if (!cJSON_IsString(name)) fail("headers must be a list of names");
        job->headers[job->header_count++] = name->valuestring;
    }
}

static Transaction parse_transaction(const cJSON *json) {
    return (Transaction){
        .id = json_string(json, "id"),
        .records = whole_field(json, "records", 1, JSON_WHOLE_MAX),
        .every_ns = whole_field(json, "every_ns", 1, JSON_WHOLE_MAX),
        .timeout_ms = whole_field(json, "timeout_ms", 1, INT32_MAX),
        .abort_share = json_field(json, "abort_share", cJSON_IsNumber)->valuedouble,
    };
}

Job job_parse(const Message *message) {
    const cJSON *json = message->json;
    if (strcmp(message->type, "job") != 0) fail("expected a job, not %s", message->type);
    json_refuse_unknown(
        json, "job field",
        WORDS("type", "protocol", "role", "pool", "settings", "options", "instances", "partitioner",
              "stamp", "commit", "scratch", "null_client", "outstanding", "work_ns", "sleep_ns",
              "headers", "audit", "token_file", "transaction", "output"));
    int protocol = whole_field(json, "protocol", 0, INT32_MAX);
    if (protocol != PROTOCOL) fail("this harness speaks protocol %d, not %d", PROTOCOL, protocol);
    Job job = {
        .role = json_choice(json, "role", WORDS("produce", "consume")),
        .partitioner = json_choice(json, "partitioner", WORDS("round-robin", "library")),
        .stamp = json_choice(json, "stamp", WORDS("none", "prefix", "header")),
        .pool = json_string(json, "pool"),
        .settings = json_field(json, "settings", cJSON_IsObject),
        .outstanding = optional_field(json, "outstanding", 1, 0),
        .work_ns = optional_field(json, "work_ns", 1, 0),
        .sleep_ns = optional_field(json, "sleep_ns", 1, 0),
        .null_client = cJSON_IsTrue(cJSON_GetObjectItemCaseSensitive(json, "null_client")),
        .audit = cJSON_IsTrue(cJSON_GetObjectItemCaseSensitive(json, "audit")),
    };
    if (cJSON_HasObjectItem(json, "commit"))
        job.commit = json_choice(json, "commit", WORDS("none", "sync", "async"));
    parse_options(&job, cJSON_HasObjectItem(json, "options")
                            ? json_field(json, "options", cJSON_IsObject)
                            : cJSON_CreateObject());
    if (cJSON_HasObjectItem(json, "headers"))
        parse_headers(&job, json_field(json, "headers", cJSON_IsArray));
    if (cJSON_HasObjectItem(json, "token_file")) job.token_file = json_string(json, "token_file");
    if (cJSON_HasObjectItem(json, "transaction"))
        job.transaction = parse_transaction(json_field(json, "transaction", cJSON_IsObject));
    if (cJSON_HasObjectItem(json, "output")) {
        const cJSON *output = json_field(json, "output", cJSON_IsObject);
        job.output =
            (Output){json_string(output, "topic"), json_field(output, "settings", cJSON_IsObject)};
    }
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
