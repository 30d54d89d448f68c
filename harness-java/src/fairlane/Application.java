package fairlane;

import java.lang.management.ManagementFactory;
import java.util.List;
import java.util.Map;

/**
 * What the job says of the service around the library. An {@code outstanding} of 0 is no limit, and a
 * {@code pollTimeoutNs} below 0 leaves the wait to the harness. The last two parts can be null.
 */
record Application(
        long outstanding,
        long workNs,
        long sleepNs,
        List<String> headers,
        long pollTimeoutNs,
        boolean audit,
        Transaction transaction,
        Output output) {

    record Transaction(String id, long records, long everyNs, long timeoutMs, double abortShare) {
        static Transaction parse(Message given) {
            return new Transaction(
                    given.text("id"),
                    given.integer("records"),
                    given.integer("every_ns"),
                    given.integer("timeout_ms"),
                    given.number("abort_share", 0));
        }

        Map<String, String> settingsOf(Job.Instance instance) {
            return Map.of("transactional.id", id + "-" + instance.id(), "transaction.timeout.ms", "" + timeoutMs);
        }
    }

    record Output(String topic, Map<String, String> settings) {
        static Output parse(Message job) {
            return new Output(job.object("output").text("topic"), Job.settings(job, job.object("output")));
        }
    }

    static Application parse(Message job) {
        List<String> headers = job.names().contains("headers")
                ? job.list("headers").stream().map(String.class::cast).toList()
                : List.of();
        return new Application(
                job.integer("outstanding", 0),
                job.integer("work_ns", 0),
                job.integer("sleep_ns", 0),
                headers,
                job.object("options").integer("poll_timeout", -1) * 1_000_000,
                job.flag("audit"),
                job.names().contains("transaction") ? Transaction.parse(job.object("transaction")) : null,
                job.names().contains("output") ? Output.parse(job) : null);
    }

    boolean hasWork() {
        return workNs > 0 || sleepNs > 0;
    }

    /** By the thread's own CPU time, so that the library's threads cannot do a part of it. */
    void work() {
        if (sleepNs > 0) {
            long endNs = System.nanoTime() + sleepNs;
            for (long leftNs = sleepNs; leftNs > 0; leftNs = endNs - System.nanoTime()) {
                Clock.sleep(leftNs);
            }
            return;
        }
        var threads = ManagementFactory.getThreadMXBean();
        long endNs = threads.getCurrentThreadCpuTime() + workNs;
        while (threads.getCurrentThreadCpuTime() < endNs) {
            Thread.onSpinWait();
        }
    }
}
