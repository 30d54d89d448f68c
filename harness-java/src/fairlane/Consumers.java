package fairlane;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.TopicPartition;

/** The consume role. */
final class Consumers implements Role {
    private final Window window = new Window();
    private final Latencies latencies = new Latencies(window);
    private final String histogram;
    private final List<ConsumerLoop> loops = new ArrayList<>();
    private final Settings settings;
    private final Wire wire;

    Consumers(Job job, Pool pool, Wire wire) {
        this.wire = wire;
        histogram = job.application().output() == null ? "e2e" : "commit";
        settings = Settings.ofConsumer(job.settingsOf(job.instances().get(0)));
        for (Job.Instance instance : job.instances()) {
            Settings own = instance.group() == null ? settings : Settings.ofConsumer(job.settingsOf(instance));
            loops.add(new ConsumerLoop(job, instance, pool, own, latencies.newWriter()));
        }
    }

    @Override
    public Window window() {
        return window;
    }

    @Override
    public Map<String, Latencies> histograms() {
        return Map.of(histogram, latencies);
    }

    @Override
    public List<ConsumerLoop> loops() {
        return loops;
    }

    @Override
    public Map<String, String> effective() {
        return settings.effective();
    }

    @Override
    public void handle(Message message) {
        switch (message.type()) {
            case "join" -> loops.forEach(loop -> loop.order(loop::join));
            case "go" -> follow(message.object("offsets"));
            case "pass" -> pass(message);
            case "rest" -> rest(message.integer("wait_ns"));
            default -> throw new HarnessException("a consumer does not know the message " + message.type());
        }
    }

    @Override
    public Map<String, Object> counts() {
        long received = 0;
        long bytes = 0;
        long assigned = 0;
        long polls = 0;
        long evictions = 0;
        for (ConsumerLoop loop : loops) {
            received += loop.received();
            bytes += loop.bytes();
            assigned += loop.assigned();
            polls += loop.polls();
            evictions += loop.evictions();
        }
        return Map.of(
                "received", received, "bytes", bytes, "assigned", assigned, "polls", polls, "evictions", evictions);
    }

    private void follow(Message offsets) {
        for (ConsumerLoop loop : loops) {
            Map<TopicPartition, Long> share = loop.shareOf(offsets);
            loop.order(() -> loop.follow(share));
        }
    }

    private void pass(Message message) {
        Pass pass = new Pass(wire, loops.size(), message.integer("budget_ns"), message.flag("digest"));
        for (ConsumerLoop loop : loops) {
            Map<TopicPartition, Long> ends = loop.shareOf(message.object("ends"));
            Map<TopicPartition, Long> starts =
                    message.names().contains("starts") ? loop.shareOf(message.object("starts")) : Map.of();
            loop.order(() -> loop.read(pass, starts, ends));
        }
    }

    private void rest(long waitNs) {
        Barrier rested = new Barrier(loops.size(), () -> wire.send("rested", Map.of()));
        for (ConsumerLoop loop : loops) {
            loop.order(() -> loop.rest(waitNs, rested));
        }
    }
}
