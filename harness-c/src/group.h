/* A consumer whose group gives it its partitions. It keeps them, and pauses where another would
 * release. */
#pragma once

#include <rdkafka.h>

#include "job.h"

void group_join(rd_kafka_t *client, const Instance *instance);
int group_partition_count(rd_kafka_t *client);
/* Narrows the instance's places to those that it has been given. */
void group_keep_owned(rd_kafka_t *client, Instance *instance);
/* Takes the partitions, or gives them up, by the group's own protocol. */
void group_change(rd_kafka_t *client, const rd_kafka_topic_partition_list_t *partitions,
                  bool takes);
void group_pause(rd_kafka_t *client);
void group_resume_at(rd_kafka_t *client, rd_kafka_topic_partition_list_t *offsets);
/* To its group's commits. False if it has to try again. */
bool group_rewind(rd_kafka_t *client);
