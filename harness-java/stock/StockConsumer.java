package fairlane;

import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.kafka.tools.ConsumerPerformance;

/** ConsumerPerformance, run once for each pass in this one JVM, so that it gets warm. */
final class StockConsumer implements StockTool {
    /** Start, end, MiB, its rate, records, their rate, ms joining the group, ms fetching, two more rates. */
    private static final Pattern RESULT =
            Pattern.compile("[^,]+, [^,]+, ([0-9.]+), [^,]+, (\\d+), [^,]+, \\d+, (\\d+), [^,]+, [^,]+");
    private static final double MIB = 1024 * 1024;

    private final Wire wire;
    private final String topic;
    private final Settings settings;
    private final List<String> arguments;
    private final Executor toolThread = Executors.newSingleThreadExecutor(work -> new Thread(work, "instance-0"));
    private long gcBeforeNs;
    private long received;
    private long bytes;
    private Long passBeganNs;

    StockConsumer(Job job, String topic, Wire wire) throws IOException {
        this.wire = wire;
        this.topic = topic;
        // The tool lays its flags, or their defaults, over these settings, so they must go in as flags.
        Map<String, String> given = new HashMap<>(job.settings());
        given.putIfAbsent("max.partition.fetch.bytes", "1048576");
        given.putIfAbsent("receive.buffer.bytes", "2097152");
        // And these it sets whatever it is told.
        given.putAll(Map.of("check.crcs", "false", "auto.offset.reset", "earliest", "group.id", "one-a-pass"));
        settings = Settings.ofConsumer(given);
        arguments = List.of(
                "--topic", topic, "--hide-header",
                "--bootstrap-server", settings.effective().get("bootstrap.servers"),
                "--fetch-size=" + given.get("max.partition.fetch.bytes"),
                "--socket-buffer-size=" + given.get("receive.buffer.bytes"),
                StockTool.hasNewFlags() ? "--command-config" : "--consumer.config",
                StockTool.propertiesFile(job, given));
        Locale.setDefault(Locale.ROOT); // else its figures may have decimal commas
        StockTool.onEachLine(this::read);
    }

    @Override
    public Map<String, String> effective() {
        return settings.effective();
    }

    /** The tool tells nothing during a pass. Dating old counts as new would look like a stall. */
    @Override
    public synchronized Map<String, Long> counts() {
        long atNs = passBeganNs == null ? System.nanoTime() : passBeganNs;
        return Map.of("at_ns", atNs, "received", received, "bytes", bytes);
    }

    @Override
    public void handle(Message message) {
        switch (message.type()) {
            case "pass" -> {
                Message ends = message.object("ends").object(topic);
                long records = ends.names().stream().mapToLong(ends::integer).sum();
                toolThread.execute(() -> pass(records));
            }
            // Each pass has a new consumer, so to rest is to wait until the last one has closed.
            case "rest" -> toolThread.execute(() -> wire.send("rested", Map.of()));
            default -> throw new HarnessException("Kafka's consumer perf test only reads whole passes");
        }
    }

    private void pass(long records) {
        List<String> all = new ArrayList<>(arguments);
        all.addAll(List.of(StockTool.hasNewFlags() ? "--num-records" : "--messages", Long.toString(records)));
        all.addAll(List.of("--group", topic + "-" + UUID.randomUUID()));
        synchronized (this) {
            passBeganNs = System.nanoTime();
            gcBeforeNs = Jvm.gcPausesNs();
        }
        ConsumerPerformance.main(all.toArray(String[]::new));
    }

    private void read(String line) {
        Matcher result = RESULT.matcher(line);
        if (result.matches()) {
            wire.send("passed", passed(result));
        } else if (line.startsWith("WARNING: Exiting before")) {
            wire.fail(new HarnessException("the tool timed out before the end of the topic"));
        } else {
            System.err.println(line);
        }
    }

    private synchronized Map<String, Long> passed(Matcher result) {
        long endNs = System.nanoTime();
        long passBytes = Math.round(Double.parseDouble(result.group(1)) * MIB);
        long records = Long.parseLong(result.group(2));
        long fetchingNs = Math.max(1, Long.parseLong(result.group(3))) * 1_000_000;
        received += records;
        bytes += passBytes;
        passBeganNs = null;
        return Map.of(
                "start_ns", endNs - fetchingNs,
                "end_ns", endNs,
                "records", records,
                "bytes", passBytes,
                "gc_ns", Jvm.gcPausesNs() - gcBeforeNs);
    }
}
