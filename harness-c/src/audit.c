#include "audit.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "output.h"

/* No error of librdkafka's has this code. */
#define RECEIVED INT32_MAX

typedef struct {
    int32_t outcome;
    uint32_t instance, sequence;
} Noted;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Noted *noted;
static size_t noted_count, room;

static void note(int32_t outcome, Stamp stamp) {
    pthread_mutex_lock(&lock);
    if (noted_count == room) {
        room = 2 * room + 256;
        if (!(noted = reallocarray(noted, room, sizeof *noted))) fail("out of memory");
    }
    noted[noted_count++] = (Noted){outcome, stamp.instance, stamp.sequence};
    pthread_mutex_unlock(&lock);
}

void audit_received(Stamp stamp) { note(RECEIVED, stamp); }

void audit_delivery(Stamp stamp, rd_kafka_resp_err_t error) { note(error, stamp); }

static int in_order(const void *first, const void *second) {
    const Noted *a = first, *b = second;
    if (a->outcome != b->outcome) return a->outcome < b->outcome ? -1 : 1;
    if (a->instance != b->instance) return a->instance < b->instance ? -1 : 1;
    return (a->sequence > b->sequence) - (a->sequence < b->sequence);
}

static cJSON *ranges_of(cJSON *found, int32_t outcome) {
    char name[96];
    if (outcome == RECEIVED || !outcome)
        snprintf(name, sizeof name, "%s", outcome ? "received" : "acknowledged");
    else
        snprintf(name, sizeof name, "failed: %s", rd_kafka_err2name(outcome));
    cJSON *ranges = cJSON_GetObjectItemCaseSensitive(found, name);
    return ranges ? ranges : cJSON_AddArrayToObject(found, name);
}

cJSON *audit_take_ranges(void) {
    pthread_mutex_lock(&lock);
    Noted *taken = noted;
    size_t count = noted_count;
    noted = NULL;
    noted_count = room = 0;
    pthread_mutex_unlock(&lock);

    cJSON *found = cJSON_CreateObject();
    if (count) qsort(taken, count, sizeof *taken, in_order);
    for (size_t start = 0, end = 1; start < count; end++) {
        Noted next = taken[start];
        next.sequence += end - start;
        if (end < count && in_order(&next, &taken[end]) == 0) continue;
        cJSON *range = json_pair(taken[start].instance, taken[start].sequence);
        cJSON_AddItemToArray(range, json_integer(end - start));
        cJSON_AddItemToArray(ranges_of(found, taken[start].outcome), range);
        start = end;
    }
    free(taken);
    return found;
}
