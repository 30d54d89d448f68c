#include "token.h"

#include <stdio.h>
#include <stdlib.h>

#include "input.h"
#include "output.h"

static _Atomic(const char *) token_file;

static cJSON *read_token(void) {
    FILE *file = fopen(token_file, "r");
    char *line = NULL;
    size_t capacity = 0;
    if (!file || getline(&line, &capacity, file) < 0) fail("cannot read the token's file");
    fclose(file);
    cJSON *token = cJSON_Parse(line);
    free(line);
    return token;
}

static void on_refresh(rd_kafka_t *client, const char *config, void *opaque) {
    (void)config, (void)opaque;
    cJSON *token = read_token();
    const cJSON *extensions = json_field(token, "extensions", cJSON_IsObject), *each;
    const char **words = allocate(2 * cJSON_GetArraySize(extensions), sizeof *words);
    size_t count = 0;
    cJSON_ArrayForEach (each, extensions) {
        words[count++] = each->string;
        words[count++] = each->valuestring;
    }
    char why[512];
    if (rd_kafka_oauthbearer_set_token(client, json_string(token, "value"),
                                       json_field(token, "expires_ms", cJSON_IsNumber)->valuedouble,
                                       json_string(token, "principal"), words, count, why,
                                       sizeof why))
        rd_kafka_oauthbearer_set_token_failure(client, why);
    free(words);
    cJSON_Delete(token);
}

void token_configure(rd_kafka_conf_t *conf, const char *file) {
    token_file = file;
    rd_kafka_conf_set_oauthbearer_token_refresh_cb(conf, on_refresh);
    rd_kafka_conf_enable_sasl_queue(conf, true);
}
