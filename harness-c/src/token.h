/* OAUTHBEARER: gives librdkafka the token in the job's file whenever it asks for one. */
#pragma once

#include <rdkafka.h>

/* The client then needs rd_kafka_sasl_background_callbacks_enable. */
void token_configure(rd_kafka_conf_t *conf, const char *file);
