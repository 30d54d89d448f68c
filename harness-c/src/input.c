#include "input.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "output.h"

Message read_message(void) {
    char *line = NULL;
    size_t capacity = 0;
    if (getline(&line, &capacity, stdin) < 0) _exit(0);
    const cJSON *json = cJSON_ParseWithOpts(line, NULL, true);
    if (!cJSON_IsObject(json)) fail("cannot take a message: it is not a JSON object");
    return (Message){line, json, json_string(json, "type")};
}

/* After 104 days of uptime a double rounds the clock, and two harnesses would then disagree about a
 * record at the window's edge. So the digits are read from the line. */
int64_t message_ns(const Message *message, const char *name) {
    double rounded = json_field(message->json, name, cJSON_IsNumber)->valuedouble;
    char quoted[32];
    int length = snprintf(quoted, sizeof quoted, "\"%s\"", name);
    for (const char *at = message->line; (at = strstr(at, quoted)); at += length) {
        int64_t exact = strtoll(at + length + strspn(at + length, " \t:"), NULL, 10);
        if ((double)exact == rounded) return exact;
    }
    fail("%s must be a whole number", name);
}

const cJSON *json_field(const cJSON *object, const char *name, JsonKind is_right_kind) {
    const cJSON *item = cJSON_GetObjectItemCaseSensitive(object, name);
    if (!is_right_kind(item)) fail("%s is missing or of the wrong type", name);
    return item;
}

const char *json_string(const cJSON *object, const char *name) {
    return json_field(object, name, cJSON_IsString)->valuestring;
}

int64_t json_whole(const cJSON *item, const char *name, int64_t least, int64_t most) {
    double value = cJSON_IsNumber(item) ? item->valuedouble : NAN;
    if (!(value >= least && value <= most && value == floor(value)))
        fail("%s must be a whole number from %lld to %lld", name, (long long)least,
             (long long)most);
    return (int64_t)value;
}

static int index_of(const char *word, const char *const *words) {
    for (int i = 0; words[i]; i++)
        if (strcmp(word, words[i]) == 0) return i;
    return -1;
}

int json_choice(const cJSON *object, const char *name, const char *const *words) {
    const char *word = json_string(object, name);
    int index = index_of(word, words);
    if (index < 0) fail("unknown %s: %s", name, word);
    return index;
}

void json_refuse_unknown(const cJSON *object, const char *what, const char *const *words) {
    const cJSON *item;
    cJSON_ArrayForEach (item, object) {
        if (index_of(item->string, words) < 0) fail("unknown %s: %s", what, item->string);
    }
}
