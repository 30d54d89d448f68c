#include "commits.h"

#include <stdio.h>

#include "output.h"

/* Asynchronous commits; the next one waits. */
#define MOST_UNANSWERED 100

static bool is_failure(rd_kafka_resp_err_t error) {
    return error && error != RD_KAFKA_RESP_ERR__NO_OFFSET;
}

static bool is_rebalance(rd_kafka_resp_err_t error) {
    return error == RD_KAFKA_RESP_ERR_REBALANCE_IN_PROGRESS ||
           error == RD_KAFKA_RESP_ERR_ILLEGAL_GENERATION;
}

bool commits_note_eviction(Commits *commits, rd_kafka_resp_err_t error) {
    if (error != RD_KAFKA_RESP_ERR__MAX_POLL_EXCEEDED &&
        error != RD_KAFKA_RESP_ERR__ASSIGNMENT_LOST && error != RD_KAFKA_RESP_ERR_UNKNOWN_MEMBER_ID)
        return false;
    count(commits->seat, EVICTIONS, commits->is_member);
    commits->is_member = false;
    return true;
}

static void check(Commits *commits, rd_kafka_resp_err_t error) {
    if (!is_failure(error)) return;
    if (!commits_note_eviction(commits, error) && !is_rebalance(error) && !commits->is_audited)
        fail("cannot commit: %s", rd_kafka_err2str(error));
    fprintf(stderr, "cannot commit: %s\n", rd_kafka_err2str(error));
}

static void on_answer(rd_kafka_t *client, rd_kafka_resp_err_t error,
                      rd_kafka_topic_partition_list_t *offsets, void *opaque) {
    (void)client, (void)offsets;
    Commits *commits = opaque;
    commits->unanswered--;
    commits_note_eviction(commits, error);
    if (is_failure(error)) fprintf(stderr, "cannot commit: %s\n", rd_kafka_err2str(error));
}

void commits_cover(Commits *commits, rd_kafka_topic_partition_list_t *partitions) {
    if (commits->positions) rd_kafka_topic_partition_list_destroy(commits->positions);
    commits->positions = partitions;
}

/* It names the offsets: a stored one below the last commit is left out, as in any second pass. */
void commits_before_poll(Commits *commits) {
    rd_kafka_topic_partition_list_t *positions = commits->positions;
    if (commits->mode == COMMIT_NONE || !commits->is_due || !(positions || commits->is_audited))
        return;
    /* Its partitions may have changed, so it commits the stored offsets of whatever it owns. */
    if (counter_get(&commits->seat->counts[EVICTIONS])) positions = NULL;
    if (positions) check(commits, rd_kafka_position(commits->client, positions));
    if (commits->mode == COMMIT_ASYNC && commits->unanswered < MOST_UNANSWERED) {
        commits->unanswered++;
        check(commits, rd_kafka_commit_queue(commits->client, positions, commits->queue, on_answer,
                                             commits));
    } else {
        check(commits, rd_kafka_commit(commits->client, positions, false));
    }
}

void commits_before_revoking(rd_kafka_t *client, const Seat *seat) {
    if (seat->worker->job.commit == COMMIT_NONE) return;
    rd_kafka_resp_err_t error = rd_kafka_commit(client, NULL, false);
    if (is_failure(error)) fprintf(stderr, "cannot commit: %s\n", rd_kafka_err2str(error));
}
