/* What became of each record since the last report. */
#pragma once

#include <cJSON.h>
#include <rdkafka.h>

#include "stamp.h"

void audit_received(Stamp stamp);
void audit_delivery(Stamp stamp, rd_kafka_resp_err_t error);
/* By outcome, each range as its instance, its first sequence number and its length. */
cJSON *audit_take_ranges(void);
