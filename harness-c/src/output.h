/* Standard output, and the ways in which the process ends. */
#pragma once

#include <cJSON.h>
#include <stdint.h>

cJSON *message_new(const char *type);
/* cJSON's own numbers are doubles, which would round a clock reading. */
cJSON *json_integer(int64_t value);
void json_put_integer(cJSON *object, const char *name, int64_t value);
cJSON *json_pair(int64_t first, int64_t second);

/* Writes the message and frees it. */
void emit(cJSON *message);
/* Writes a message that no other can follow. */
_Noreturn void emit_last(cJSON *message, int code);
_Noreturn void fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Zeroed memory, or failure. */
void *allocate(size_t count, size_t size);
