#include "settings.h"

#include <stdbool.h>
#include <string.h>

#include "output.h"

rd_kafka_conf_t *settings_apply(const cJSON *settings) {
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    const cJSON *setting;
    cJSON_ArrayForEach (setting, settings) {
        const char *name = setting->string;
        char why[512];
        if (!cJSON_IsString(setting)) fail("setting %s is not a string", name);
        if (rd_kafka_conf_set(conf, name, setting->valuestring, why, sizeof why) !=
            RD_KAFKA_CONF_OK)
            fail("setting %s: %s", name, why);
    }
    return conf;
}

static bool is_shown(const char *name) {
    static const char *const secrets[] = {
        "password", "passphrase", "secret",        "private.key",
        "ssl.key.", ".pem",       "sasl.username", "sasl.oauthbearer.config",
    };
    for (size_t i = 0; i < sizeof secrets / sizeof *secrets; i++)
        if (strstr(name, secrets[i])) return false;
    /* Callbacks and other pointers have C names. */
    return strcmp(name, "log_level") == 0 || (strcmp(name, "opaque") != 0 && !strchr(name, '_'));
}

static void put(cJSON *effective, const char *name, const char *value) {
    cJSON_DeleteItemFromObjectCaseSensitive(effective, name);
    if (is_shown(name)) cJSON_AddStringToObject(effective, name, value);
}

cJSON *settings_effective(rd_kafka_t *client) {
    cJSON *effective = cJSON_CreateObject();
    size_t count;
    const char **dump = rd_kafka_conf_dump((rd_kafka_conf_t *)rd_kafka_conf(client), &count);
    for (size_t i = 0; i < count; i += 2) put(effective, dump[i], dump[i + 1]);
    rd_kafka_conf_dump_free(dump, count);

    rd_kafka_topic_conf_t *topic_conf = rd_kafka_default_topic_conf_dup(client);
    dump = rd_kafka_topic_conf_dump(topic_conf, &count);
    for (size_t i = 0; i < count; i += 2) {
        const char *name = dump[i], *value = dump[i + 1];
        /* Of names at both levels, only the codec counts at the topic's: the rest serve a legacy
         * API. */
        bool own_codec = strcmp(name, "compression.codec") == 0 && strcmp(value, "inherit") != 0;
        if (own_codec || !cJSON_HasObjectItem(effective, name)) put(effective, name, value);
    }
    rd_kafka_conf_dump_free(dump, count);
    rd_kafka_topic_conf_destroy(topic_conf);
    return effective;
}
