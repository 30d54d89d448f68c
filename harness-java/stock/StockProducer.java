package fairlane;

import java.io.IOException;
import java.io.PrintStream;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.RoundRobinPartitioner;
import org.apache.kafka.tools.ProducerPerformance;

/** ProducerPerformance with --payload-file: with --record-size it would make each payload in its loop. */
final class StockProducer implements StockTool {
    private static final Pattern PROGRESS = Pattern.compile("(\\d+) records sent, .* max latency\\.");
    private static final Pattern LOADED = Pattern.compile("Number of \\w+ read: \\d+");
    private static final String ENDLESS = "1000000000000000";

    private final Settings settings;
    private final PayloadFile payloads;
    private final AtomicLong acknowledged = new AtomicLong();
    private final CompletableFuture<Void> loaded = new CompletableFuture<>();
    private final CompletableFuture<Long> startNs = new CompletableFuture<>();

    StockProducer(Job job, String topic, Wire wire) throws IOException {
        Map<String, String> given = withPartitioner(job);
        settings = Settings.ofProducer(given);
        Path file = StockTool.temporaryFile(job);
        payloads = PayloadFile.write(Pool.load(job.pool(), 0), file, settings.effective().get("compression.type"));
        // Shows that the settings work and the topic is there, before the tool takes over.
        try (var producer = new KafkaProducer<byte[], byte[]>(settings.given())) {
            producer.partitionsFor(topic);
        }

        List<String> arguments = new ArrayList<>(List.of(
                "--topic", topic, "--num-records", ENDLESS, "--throughput", "-1",
                "--payload-file", file.toString(), "--payload-delimiter", PayloadFile.DELIMITER_PATTERN,
                StockTool.hasNewFlags() ? "--command-config" : "--producer.config",
                StockTool.propertiesFile(job, given)));
        if (StockTool.hasNewFlags()) {
            arguments.addAll(List.of("--reporting-interval", "100"));
        }
        StockTool.onEachLine(this::read);
        failOnFailedSend(wire);
        new Thread(() -> run(arguments), "instance-0").start();
        loaded.join();
        file.toFile().delete();
    }

    @Override
    public Map<String, String> effective() {
        return settings.effective();
    }

    @Override
    public Map<String, Long> counts() {
        long records = acknowledged.get();
        return Map.of(
                "at_ns", System.nanoTime(),
                "attempted", records,
                "acknowledged", records,
                "bytes", Math.round(records * payloads.meanSize()));
    }

    @Override
    public void handle(Message message) {
        Job.refuseUnknown("message type", List.of(message.type()), List.of("go"));
        if (!message.fields().isNull("rate")) {
            throw new HarnessException("Kafka's perf tools run only unpaced here; remove the rate");
        }
        startNs.complete(message.integer("at_ns"));
    }

    /** The tool names no partition, so the library's own round-robin partitioner stands in. */
    private static Map<String, String> withPartitioner(Job job) {
        Map<String, String> given = new HashMap<>(job.settings());
        if (job.roundRobin() && job.instances().get(0).partitions().size() > 1) {
            if (!StockTool.isAtLeast(4, 0)) {
                throw new HarnessException(
                        "before 4.0, Kafka's RoundRobinPartitioner can skip partitions; set partitioner: library");
            }
            given.put("partitioner.class", RoundRobinPartitioner.class.getName());
        }
        return given;
    }

    private static void run(List<String> arguments) {
        try {
            ProducerPerformance.main(arguments.toArray(String[]::new));
        } catch (Exception error) {
            throw new IllegalStateException("the tool failed", error);
        }
        throw new HarnessException("the tool ended by itself");
    }

    private void read(String line) {
        Matcher progress = PROGRESS.matcher(line);
        if (progress.matches()) {
            acknowledged.addAndGet(Long.parseLong(progress.group(1)));
        } else if (LOADED.matcher(line).matches()) {
            // The tool has its payloads and no producer yet, so this is where it waits for `go`.
            loaded.complete(null);
            Clock.sleep(startNs.join() - System.nanoTime());
        } else if (!line.startsWith("Reading payloads from")) { // logs get forwarded, so they hold no path
            System.err.println(line);
        }
    }

    /** Of a failed send, the tool's callback only prints the stack trace. */
    private static void failOnFailedSend(Wire wire) {
        System.setErr(new PrintStream(System.err, true) {
            @Override
            public void println(Object line) {
                if (line instanceof Throwable error && isInCallback()) {
                    wire.fail(new HarnessException("a send failed: " + Wire.describe(error)));
                }
                super.println(line);
            }
        });
    }

    private static boolean isInCallback() {
        return StackWalker.getInstance()
                .walk(frames -> frames.anyMatch(frame -> frame.getClassName().endsWith("$PerfCallback")));
    }
}
