/* Standard input, and checked access to its JSON. What does not fit ends in `error`. */
#pragma once

#include <cJSON.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    const char *line;
    const cJSON *json;
    const char *type;
} Message;

/* Exits at the end of input. Messages are few, and are never freed. */
Message read_message(void);
/* A `_ns` field, exactly. */
int64_t message_ns(const Message *message, const char *name);

typedef cJSON_bool (*JsonKind)(const cJSON *);
const cJSON *json_field(const cJSON *object, const char *name, JsonKind is_right_kind);
const char *json_string(const cJSON *object, const char *name);
int64_t json_whole(const cJSON *item, const char *name, int64_t least, int64_t most);
/* `words` end with NULL. */
int json_choice(const cJSON *object, const char *name, const char *const *words);
void json_refuse_unknown(const cJSON *object, const char *what, const char *const *words);

/* The greatest whole number that cJSON reads exactly. */
#define JSON_WHOLE_MAX (INT64_C(1) << 53)
#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})
