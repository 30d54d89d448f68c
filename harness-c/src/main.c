/* fairlane's harness for librdkafka's C API.
 *
 * The main thread reads orders, each instance has a thread of its own, and one more reports. */

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "client.h"
#include "output.h"
#include "stamp.h"
#include "worker.h"

static void *run_instance(void *argument) {
    Seat *seat = argument;
    Worker *worker = seat->worker;
    bool produces = worker->job.role == PRODUCE;
    char name[32];
    snprintf(name, sizeof name, "%s-%zu", produces ? "producer" : "consumer", seat->index);
    prctl(PR_SET_NAME, name);
    (produces ? producer_run : consumer_run)(seat);
    worker->finished++;
    wakeup_signal(&worker->news);
    /* Stay, so that /proc still shows this thread's CPU time. */
    for (;;) pause();
    return NULL;
}

static void *run_reporter(void *worker) {
    prctl(PR_SET_NAME, "fl-report");
    reporter_run(worker);
    return NULL;
}

static void spawn(void *(*work)(void *), void *argument) {
    pthread_t thread;
    int error = pthread_create(&thread, NULL, work, argument);
    if (error) fail("cannot start a thread: %s", strerror(error));
}

static void start(Worker *worker) {
    size_t size = worker->job.instance_count;
    worker->seats = allocate(size, sizeof(Seat));
    wakeup_init(&worker->news);
    pthread_barrier_init(&worker->together, NULL, size);
    worker->started_ns = now_ns();
    for (size_t i = 0; i < size; i++) {
        Seat *seat = &worker->seats[i];
        seat->worker = worker;
        seat->index = i;
        seat->instance = &worker->job.instances[i];
        wakeup_init(&seat->wakeup);
        spawn(run_instance, seat);
    }
    spawn(run_reporter, worker);
}

static double parse_rate(const cJSON *json) {
    const cJSON *rate = cJSON_GetObjectItemCaseSensitive(json, "rate");
    if (!rate || cJSON_IsNull(rate)) return -1;
    if (!cJSON_IsNumber(rate) || rate->valuedouble < 0) fail("rate must be null, or 0 or more");
    return rate->valuedouble;
}

static Order *parse_order(const Message *message, Role role) {
    Order *order = allocate(1, sizeof *order);
    const char *type = message->type;
    if (strcmp(type, "stop") == 0) {
        order->kind = STOP;
        order->leaves = cJSON_IsTrue(cJSON_GetObjectItemCaseSensitive(message->json, "leave"));
    } else if (role == PRODUCE && strcmp(type, "go") == 0) {
        order->kind = GO;
        order->at_ns = message_ns(message, "at_ns");
        order->rate = parse_rate(message->json);
        const cJSON *count = cJSON_GetObjectItemCaseSensitive(message->json, "count");
        if (count) order->count = json_whole(count, "count", 1, JSON_WHOLE_MAX);
    } else if (role == CONSUME && strcmp(type, "join") == 0) {
        order->kind = JOIN;
    } else if (role == CONSUME && strcmp(type, "go") == 0) {
        order->kind = FOLLOW;
        order->starts = json_field(message->json, "offsets", cJSON_IsObject);
    } else if (role == CONSUME && strcmp(type, "pass") == 0) {
        order->kind = PASS;
        order->starts = cJSON_GetObjectItemCaseSensitive(message->json, "starts");
        order->ends = json_field(message->json, "ends", cJSON_IsObject);
        order->duration_ns = message_ns(message, "budget_ns");
        order->digest = cJSON_IsTrue(json_field(message->json, "digest", cJSON_IsBool));
    } else if (role == CONSUME && strcmp(type, "rest") == 0) {
        order->kind = REST;
        order->duration_ns = message_ns(message, "wait_ns");
    } else {
        fail("unknown message type: %s", type);
    }
    return order;
}

static _Noreturn void direct(Worker *worker) {
    Order *last = &worker->orders;
    for (;;) {
        Message message = read_message();
        if (strcmp(message.type, "measure") == 0) {
            worker->window_start_ns = message_ns(&message, "start_ns");
            worker->window_end_ns = message_ns(&message, "end_ns");
            continue;
        }
        if (strcmp(message.type, "tally") == 0) {
            reporter_tally(worker);
            continue;
        }
        Order *order = parse_order(&message, worker->job.role);
        if (order->kind == STOP) {
            worker->deadline_ns = message_ns(&message, "deadline_ns");
            worker->stopping = true;
            wakeup_signal(&worker->news);
        }
        last->next = order;
        last = order;
        for (size_t i = 0; i < worker->job.instance_count; i++)
            wakeup_signal(&worker->seats[i].wakeup);
    }
}

int main(int argc, char **argv) {
    if (argc == 2 && strcmp(argv[1], "--versions") == 0) {
        emit(client_versions());
        return 0;
    }
    signal(SIGPIPE, SIG_IGN);
    static Worker worker;
    Message message = read_message();
    worker.job = job_parse(&message);
    worker.pool = pool_load(worker.job.pool, worker.job.header_count);
    if (worker.job.role == PRODUCE && worker.job.stamp == STAMP_PREFIX &&
        worker.pool.shortest_value < sizeof(Stamp))
        fail("a prefix stamp needs values of at least 16 bytes");
    start(&worker);
    direct(&worker);
}
