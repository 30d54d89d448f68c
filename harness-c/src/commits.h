/* One consumer's commits: one after each poll that gave records. */
#pragma once

#include <rdkafka.h>

#include "worker.h"

typedef struct {
    Seat *seat;
    Commit mode;
    rd_kafka_t *client;
    /* The consumer's own, so that a poll serves the answers. */
    rd_kafka_queue_t *queue;
    int unanswered;
    /* The last poll gave records. */
    bool is_due;
    /* A poll has given records since its last eviction. */
    bool is_member;
    /* It then commits the stored offsets of whatever it owns, and goes on after an error. */
    bool is_audited;
    /* The partitions being read, or NULL. */
    rd_kafka_topic_partition_list_t *positions;
} Commits;

/* Takes the list over. */
void commits_cover(Commits *commits, rd_kafka_topic_partition_list_t *partitions);
void commits_before_poll(Commits *commits);
/* Waits for a commit of all that was read, if the job has commits. */
void commits_before_revoking(rd_kafka_t *client, const Seat *seat);
/* True if the error, of a commit or a poll, tells of an eviction. Each eviction is counted once. */
bool commits_note_eviction(Commits *commits, rd_kafka_resp_err_t error);
