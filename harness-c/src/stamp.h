/* The 16 bytes that carry a record's due time to the consumer. */
#pragma once

#include <endian.h>
#include <rdkafka.h>
#include <stdint.h>
#include <string.h>

#include "job.h"
#include "output.h"

#define STAMP_HEADER_NAME "fl"

typedef struct {
    int64_t due_ns;
    uint32_t instance;
    uint32_t sequence;
} Stamp;

_Static_assert(sizeof(Stamp) == 16, "a stamp is copied as it lies in memory");

static inline void stamp_write(void *bytes, Stamp stamp) {
    stamp = (Stamp){htobe64(stamp.due_ns), htobe32(stamp.instance), htobe32(stamp.sequence)};
    memcpy(bytes, &stamp, sizeof stamp);
}

static inline Stamp stamp_read(const void *bytes) {
    Stamp stamp;
    memcpy(&stamp, bytes, sizeof stamp);
    return (Stamp){be64toh(stamp.due_ns), be32toh(stamp.instance), be32toh(stamp.sequence)};
}

static inline Stamp stamp_of(const rd_kafka_message_t *record, StampPlace place) {
    const void *bytes = record->payload;
    size_t length = record->len;
    rd_kafka_headers_t *headers;
    if (place == STAMP_HEADER &&
        (rd_kafka_message_headers(record, &headers) ||
         rd_kafka_header_get_last(headers, STAMP_HEADER_NAME, &bytes, &length)))
        length = 0;
    if (length < sizeof(Stamp)) fail("a record has no stamp");
    return stamp_read(bytes);
}
