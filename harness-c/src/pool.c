#include "pool.h"

#include <endian.h>
#include <errno.h>
#include <openssl/evp.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "output.h"

#define RUN_BYTES (1 << 20)

static Bytes read_file(const char *path) {
    FILE *file = fopen(path, "rb");
    struct stat status;
    if (!file || fstat(fileno(file), &status) != 0)
        fail("cannot load the pool %s: %s", path, strerror(errno));
    Bytes bytes = {allocate(status.st_size, 1), status.st_size};
    if (fread(bytes.start, 1, bytes.length, file) != bytes.length)
        fail("cannot load the pool %s: it could not be read to its end", path);
    fclose(file);
    return bytes;
}

/* Takes one length and its bytes. The length -1 gives NULL. */
static bool take_field(Bytes *rest, char **start, size_t *length) {
    uint32_t framed;
    if (rest->length < sizeof framed) return false;
    memcpy(&framed, rest->start, sizeof framed);
    int32_t given = (int32_t)be32toh(framed);
    *start = given == -1 ? NULL : rest->start + sizeof framed;
    *length = MAX(given, 0);
    if (given < -1 || rest->length - sizeof framed < *length) return false;
    rest->start += sizeof framed + *length;
    rest->length -= sizeof framed + *length;
    return true;
}

static bool take_entry(Bytes *rest, Entry *entry, Bytes *headers, size_t header_count) {
    bool is_whole = take_field(rest, &entry->key, &entry->key_length) &&
                    take_field(rest, &entry->value, &entry->value_length) && entry->value;
    for (size_t i = 0; is_whole && i < header_count; i++)
        is_whole = take_field(rest, &headers[i].start, &headers[i].length);
    return is_whole;
}

static void hash_field(EVP_MD_CTX *hash, const char *start, size_t length) {
    uint32_t framed = htobe32(start ? length : UINT32_MAX);
    EVP_DigestUpdate(hash, &framed, sizeof framed);
    EVP_DigestUpdate(hash, start, length);
}

/* Hashes the entries, not the file, so that a mistake in reading it shows. */
static void hash_entries(Pool *pool) {
    EVP_MD_CTX *hash = EVP_MD_CTX_new();
    if (!hash || !EVP_DigestInit_ex(hash, EVP_sha256(), NULL)) fail("OpenSSL has no SHA-256");
    for (const Entry *entry = pool->entries; entry < pool->entries + pool->count; entry++) {
        hash_field(hash, entry->key, entry->key_length);
        hash_field(hash, entry->value, entry->value_length);
        const Bytes *headers = pool_headers(pool, entry - pool->entries);
        for (size_t i = 0; i < pool->header_count; i++)
            hash_field(hash, headers[i].start, headers[i].length);
    }
    unsigned char digest[32];
    EVP_DigestFinal_ex(hash, digest, NULL);
    EVP_MD_CTX_free(hash);
    for (size_t i = 0; i < sizeof digest; i++) sprintf(pool->sha256 + 2 * i, "%02x", digest[i]);
}

Pool pool_load(const char *path, size_t header_count) {
    Bytes file = read_file(path), headers[header_count + 1];
    Pool pool = {.shortest_value = SIZE_MAX, .header_count = header_count};
    size_t value_bytes = 0;
    for (Bytes rest = file; rest.length > 0; pool.count++) {
        Entry entry;
        if (!take_entry(&rest, &entry, headers, header_count))
            fail("cannot load the pool %s: entry %zu is cut short or has a bad length", path,
                 pool.count);
        value_bytes += entry.value_length;
        pool.shortest_value = MIN(pool.shortest_value, entry.value_length);
        pool.longest_value = MAX(pool.longest_value, entry.value_length);
    }
    if (pool.count == 0) fail("cannot load the pool %s: it is empty", path);
    pool.run_length = MIN(MAX(RUN_BYTES * pool.count / MAX(value_bytes, 1), 1), TIMED_EVERY);
    pool.entries = allocate(pool.count, sizeof(Entry));
    pool.headers = allocate(pool.count * header_count, sizeof(Bytes));
    for (size_t i = 0; i < pool.count; i++)
        take_entry(&file, &pool.entries[i], pool_headers(&pool, i), header_count);
    hash_entries(&pool);
    return pool;
}
