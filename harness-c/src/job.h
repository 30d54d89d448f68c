/* The first message. */
#pragma once

#include "input.h"

#define PROTOCOL 1

typedef enum { PRODUCE, CONSUME } Role;
typedef enum { ROUND_ROBIN, LIBRARY } Partitioner;
typedef enum { STAMP_NONE, STAMP_PREFIX, STAMP_HEADER } StampPlace;
typedef enum { COMMIT_NONE, COMMIT_SYNC, COMMIT_ASYNC } Commit;

typedef struct {
    const char *topic;
    int32_t partition;
} Place;

typedef struct {
    uint32_t id;
    uint64_t first;
    /* Its keys are the topics' names. */
    const cJSON *topics;
    size_t topic_count;
    Place *places;
    size_t place_count;
    /* In a group, the places that it was not given lie behind the others, up to this count. */
    size_t all_place_count;
    /* NULL for a consumer that assigns its own partitions. */
    const char *group;
} Instance;

typedef struct {
    /* NULL without transactions. */
    const char *id;
    int64_t records, every_ns, timeout_ms;
    double abort_share;
} Transaction;

typedef struct {
    /* NULL outside a pipeline. */
    const char *topic;
    const cJSON *settings;
} Output;

typedef struct {
    Role role;
    Partitioner partitioner;
    StampPlace stamp;
    Commit commit;
    const char *pool;
    const cJSON *settings;
    size_t poll_batch;
    /* Negative leaves the wait to the harness. */
    int poll_timeout_ms;
    /* 0 for no limit. */
    uint64_t outstanding;
    int64_t work_ns, sleep_ns;
    const char **headers;
    size_t header_count;
    bool null_client, audit;
    /* NULL without OAUTHBEARER. */
    const char *token_file;
    Transaction transaction;
    Output output;
    Instance *instances;
    size_t instance_count;
} Job;

Job job_parse(const Message *message);
/* Looks a place up in `offsets` or `ends`. */
int64_t offset_of(const cJSON *offsets, Place place);
