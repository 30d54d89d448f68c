/* What producers and consumers have in common: callbacks, and connecting. */
#pragma once

#include <rdkafka.h>

#include "worker.h"

cJSON *client_versions(void);
/* The job's settings, with the seat as every callback's opaque. */
rd_kafka_conf_t *client_configure(Seat *seat);
rd_kafka_t *client_new(const Job *job, rd_kafka_type_t type, rd_kafka_conf_t *conf);
void client_await_metadata(rd_kafka_t *client, const char *topic);
/* Tells the reporter that the instance is connected. `client` is NULL under `null_client`. */
void client_announce(Seat *seat, rd_kafka_t *client);
/* Makes a client, waits for its metadata and tells the reporter. Under `null_client` it gives NULL.
 * A client is never closed: that can wait for a broker that is gone. */
rd_kafka_t *client_connect(Seat *seat, rd_kafka_conf_t *conf);
