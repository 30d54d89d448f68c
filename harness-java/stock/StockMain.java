package fairlane;

import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.common.utils.Exit;

/** Puts Kafka's unmodified perf tools behind the harness protocol. */
public final class StockMain {
    private static final long TICK_MS = 100;

    private StockMain() {}

    public static void main(String[] arguments) throws Exception {
        Wire wire = new Wire();
        Thread.setDefaultUncaughtExceptionHandler((thread, error) -> wire.fail(error));
        Exit.setExitProcedure((code, message) -> wire.fail(new HarnessException("the tool gave up; see its log")));

        Job job = Job.parse(wire.read());
        String topic = onlyTopic(job);
        Runnable keepProfile = Boolean.getBoolean("fairlane.profile") ? Profile.start(job.scratch()) : () -> {};
        StockTool tool = job.produces() ? new StockProducer(job, topic, wire) : new StockConsumer(job, topic, wire);
        wire.send("hello", Map.of(
                "protocol", Job.PROTOCOL,
                "versions", Jvm.versions(),
                "effective", tool.effective(),
                "at_ns", System.nanoTime()));
        Executors.newSingleThreadScheduledExecutor(work -> new Thread(work, "fl-ticker"))
                .scheduleWithFixedDelay(() -> report(wire, tool, "tick"), TICK_MS, TICK_MS, TimeUnit.MILLISECONDS);

        for (Message message = wire.read(); !message.type().equals("stop"); message = wire.read()) {
            if (!message.type().equals("measure")) {
                tool.handle(message);
            }
        }
        // The tools cannot be asked to stop, so they end with the process.
        keepProfile.run();
        report(wire, tool, "done");
        System.exit(0);
    }

    private static String onlyTopic(Job job) {
        var topics = job.instances().get(0).partitions().stream().map(each -> each.topic()).distinct().toList();
        if (job.instances().size() != 1 || topics.size() != 1) {
            throw new HarnessException("Kafka's perf tools run one instance on one topic");
        }
        if (job.stamp() != Stamp.NONE || job.nullClient()) {
            throw new HarnessException("Kafka's perf tools run only unpaced produce and consume scenarios");
        }
        return topics.get(0);
    }

    /** One at a time, so that counts leave in the order in which they were read. */
    private static synchronized void report(Wire wire, StockTool tool, String type) {
        Map<String, Object> counts = new HashMap<>(tool.counts());
        counts.put("gc_ns", Jvm.gcPausesNs());
        wire.send(type, counts);
    }
}
