package fairlane;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;

/** One pass over a topic: the clock that its instances share, and their joint answer. */
final class Pass {
    /** One instance's share. The position is null if the client cannot tell. */
    record Reading(long endNs, long records, long bytes, Long position, Digests digests) {}

    private final List<Reading> readings = new CopyOnWriteArrayList<>();
    private final Wire wire;
    private final long budgetNs;
    private final boolean digest;
    private final Barrier ready;
    private final Barrier finished;
    private long startNs;
    private long gcBeforeNs;

    Pass(Wire wire, int instances, long budgetNs, boolean digest) {
        this.wire = wire;
        this.budgetNs = budgetNs;
        this.digest = digest;
        ready = new Barrier(instances, this::startClock);
        finished = new Barrier(instances, this::answer);
    }

    boolean digest() {
        return digest;
    }

    /** Waits until every instance is ready, and returns the deadline. */
    long start() {
        ready.await();
        return startNs + budgetNs;
    }

    void finish(Reading reading) {
        readings.add(reading);
        finished.await();
    }

    private void startClock() {
        gcBeforeNs = Jvm.gcPausesNs();
        startNs = System.nanoTime();
    }

    private void answer() {
        Map<String, Object> passed = new HashMap<>();
        passed.put("gc_ns", Jvm.gcPausesNs() - gcBeforeNs);
        passed.put("start_ns", startNs);
        passed.put("end_ns", readings.stream().mapToLong(Reading::endNs).max().orElseThrow());
        passed.put("records", readings.stream().mapToLong(Reading::records).sum());
        passed.put("bytes", readings.stream().mapToLong(Reading::bytes).sum());
        if (readings.get(0).position() != null) {
            passed.put("position", readings.stream().mapToLong(Reading::position).sum());
        }
        if (digest) {
            Map<String, Map<String, List<Long>>> byTopic = new HashMap<>();
            readings.forEach(reading -> reading.digests().writeTo(byTopic));
            passed.put("digests", byTopic);
        }
        wire.send("passed", passed);
    }
}
