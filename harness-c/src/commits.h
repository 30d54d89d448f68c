/* One consumer's commits: one after each poll that gave records. */
#pragma once

#include <rdkafka.h>

#include "job.h"

typedef struct {
    Commit mode;
    rd_kafka_t *client;
    /* The consumer's own, so that a poll serves the answers. */
    rd_kafka_queue_t *queue;
    int unanswered;
    /* The last poll gave records. */
    bool is_due;
    /* It then commits the stored offsets of whatever it owns, and goes on after an error. */
    bool is_audited;
    /* The partitions being read, or NULL. */
    rd_kafka_topic_partition_list_t *positions;
} Commits;

/* Takes the list over. */
void commits_cover(Commits *commits, rd_kafka_topic_partition_list_t *partitions);
void commits_before_poll(Commits *commits);
