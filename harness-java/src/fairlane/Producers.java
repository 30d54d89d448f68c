package fairlane;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The produce role. */
final class Producers implements Role {
    private final Window window = new Window();
    private final Map<String, Latencies> histograms =
            new HashMap<>(Map.of("ack", new Latencies(window), "delay", new Latencies(window)));
    private final boolean hasTransactions;
    private final List<ProducerLoop> loops = new ArrayList<>();
    private final Settings settings;

    Producers(Job job, Pool pool) {
        if (job.stamp() == Stamp.PREFIX && Arrays.stream(pool.values()).anyMatch(value -> value.length < Stamp.SIZE)) {
            throw new HarnessException("stamp: prefix needs values of at least " + Stamp.SIZE + " bytes");
        }
        hasTransactions = job.application().transaction() != null;
        if (hasTransactions) {
            histograms.put("commit", new Latencies(window));
        }
        settings = Settings.ofProducer(job.settings());
        for (int index = 0; index < job.instances().size(); index++) {
            loops.add(new ProducerLoop(job, index, pool, settings, histograms));
        }
    }

    @Override
    public Window window() {
        return window;
    }

    @Override
    public Map<String, Latencies> histograms() {
        return histograms;
    }

    @Override
    public List<ProducerLoop> loops() {
        return loops;
    }

    @Override
    public Map<String, String> effective() {
        return settings.effective();
    }

    @Override
    public void handle(Message message) {
        if (!message.type().equals("go")) {
            throw new HarnessException("a producer does not know the message " + message.type());
        }
        long count = message.names().contains("count") ? message.integer("count") : 0;
        Paces.Pace pace = new Paces.Pace(message.integer("at_ns"), message.number("rate", Paces.UNPACED), count, false);
        if (pace.rate() < 0) {
            throw new HarnessException("a rate cannot be negative: " + pace.rate());
        }
        for (ProducerLoop loop : loops) {
            loop.schedule(pace);
        }
    }

    @Override
    public void watch() {
        if (hasTransactions) { // an interrupt would fail a commit
            return;
        }
        for (ProducerLoop loop : loops) {
            loop.paces.interruptIfOverdue();
        }
    }

    @Override
    public Map<String, Object> counts() {
        long attempted = 0;
        long acknowledged = 0;
        long failed = 0;
        long bytes = 0;
        long nextDueNs = ProducerLoop.NOT_PACED;
        for (ProducerLoop loop : loops) {
            acknowledged += loop.deliveries.acknowledged();
            bytes += loop.deliveries.bytes();
            failed += loop.deliveries.failed();
            attempted += loop.attempted();
            nextDueNs = Math.min(nextDueNs, loop.nextDueNs());
        }
        Map<String, Object> counts = new HashMap<>(Map.of(
                "attempted", Math.max(attempted, acknowledged + failed),
                "acknowledged", acknowledged,
                "failed", failed,
                "bytes", bytes));
        if (nextDueNs != ProducerLoop.NOT_PACED) {
            counts.put("next_due_ns", nextDueNs);
        }
        if (loops.stream().allMatch(loop -> loop.settledNs() > 0)) {
            counts.put("settled_ns", loops.stream().mapToLong(ProducerLoop::settledNs).max().orElseThrow());
        }
        return counts;
    }

    @Override
    public Map<String, Object> outcome() {
        for (ProducerLoop loop : loops) {
            if (loop.deliveries.failed() > 0) {
                return Map.of("first_error", loop.deliveries.firstError());
            }
        }
        return Map.of();
    }
}
