#include "output.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

cJSON *message_new(const char *type) {
    cJSON *message = cJSON_CreateObject();
    cJSON_AddStringToObject(message, "type", type);
    return message;
}

cJSON *json_integer(int64_t value) {
    char digits[24];
    snprintf(digits, sizeof digits, "%" PRId64, value);
    return cJSON_CreateRaw(digits);
}

void json_put_integer(cJSON *object, const char *name, int64_t value) {
    cJSON_AddItemToObject(object, name, json_integer(value));
}

cJSON *json_pair(int64_t first, int64_t second) {
    cJSON *pair = cJSON_CreateArray();
    cJSON_AddItemToArray(pair, json_integer(first));
    cJSON_AddItemToArray(pair, json_integer(second));
    return pair;
}

void emit(cJSON *message) {
    char *line = cJSON_PrintUnformatted(message);
    if (!line || puts(line) == EOF || fflush(stdout) == EOF) _exit(1);
    cJSON_free(line);
    cJSON_Delete(message);
}

void emit_last(cJSON *message, int code) {
    flockfile(stdout);
    emit(message);
    /* No exit handlers: OpenSSL's would free what librdkafka's threads still use. */
    _exit(code);
}

void fail(const char *format, ...) {
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    cJSON *message = message_new("error");
    cJSON_AddStringToObject(message, "message", text);
    emit_last(message, 1);
}

void *allocate(size_t count, size_t size) {
    void *memory = calloc(count ? count : 1, size);
    if (!memory) fail("out of memory");
    return memory;
}
