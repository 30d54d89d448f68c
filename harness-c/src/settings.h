/* Settings on their way into librdkafka, and back out as it adjusted them. */
#pragma once

#include <cJSON.h>
#include <rdkafka.h>

rd_kafka_conf_t *settings_apply(const cJSON *settings);
cJSON *settings_effective(rd_kafka_t *client);
