package fairlane;

import java.lang.invoke.VarHandle;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;
import org.apache.kafka.clients.producer.Callback;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.errors.TimeoutException;

/** One producer's delivery reports. */
final class Deliveries {
    // Only the library's sender thread writes these, so a plain add will do. They sit in the middle of an
    // array so that they share no cache line with anything that the sending thread uses.
    private static final int ACKNOWLEDGED = 16;
    private static final int BYTES = 17;
    private final AtomicLongArray counts = new AtomicLongArray(34);

    private final AtomicBoolean isAwaited = new AtomicBoolean();
    private final AtomicLong failed = new AtomicLong();
    private final AtomicReference<String> firstError = new AtomicReference<>();
    private final Latencies.Writer latencies;
    private final boolean wakesOfferer;
    private Thread offeringThread;
    private boolean turnedAway;

    Deliveries(Latencies.Writer latencies, boolean wakesOfferer) {
        this.latencies = latencies;
        this.wakesOfferer = wakesOfferer;
    }

    void offerOnThisThread() {
        offeringThread = Thread.currentThread();
    }

    /** A callback that all records of this size can share. */
    Callback untimed(int size) {
        return new Report(size, false, 0);
    }

    Callback timed(int size, long dueNs) {
        return new Report(size, true, dueNs);
    }

    /** Notes the record's outcome before the report counts it. */
    Callback audited(Callback report, long record) {
        return (metadata, error) -> {
            if (!isTurnedAway(error)) {
                Audit.note(error == null ? "acknowledged" : "failed: " + error.getClass().getSimpleName(), record);
            }
            report.onCompletion(metadata, error);
        };
    }

    /** Whether the last send gave up waiting for room, which is no failure. */
    boolean wasTurnedAway() {
        if (!turnedAway) {
            return false;
        }
        turnedAway = false;
        return true;
    }

    long acknowledged() {
        return counts.getAcquire(ACKNOWLEDGED);
    }

    long bytes() {
        return counts.getAcquire(BYTES);
    }

    long failed() {
        return failed.get();
    }

    long reported() {
        return acknowledged() + failed();
    }

    String firstError() {
        return firstError.get();
    }

    /** Sleeps until a report comes, unless that many have come already. Can end early. */
    void awaitReports(long count, long waitNs) {
        isAwaited.set(true);
        if (reported() < count) {
            Clock.sleep(waitNs);
        }
        isAwaited.set(false);
    }

    private void wakeIfAwaited() {
        VarHandle.fullFence(); // or each thread could miss what the other wrote
        if (isAwaited.get()) {
            LockSupport.unpark(offeringThread);
        }
    }

    /** When max.block.ms runs out, send itself calls back. A record that expires is reported by the sender. */
    private boolean isTurnedAway(Exception error) {
        return error instanceof TimeoutException && Thread.currentThread() == offeringThread;
    }

    private void fail(Exception error) {
        if (isTurnedAway(error)) {
            turnedAway = true;
            return;
        }
        if (firstError.get() == null) {
            firstError.compareAndSet(null, Wire.describe(error));
        }
        failed.incrementAndGet();
    }

    /** One class for timed and untimed records, so that the library's call to it sees one type. */
    private final class Report implements Callback {
        private final int size;
        private final boolean timed;
        private final long dueNs;

        Report(int size, boolean timed, long dueNs) {
            this.size = size;
            this.timed = timed;
            this.dueNs = dueNs;
        }

        @Override
        public void onCompletion(RecordMetadata metadata, Exception error) {
            if (error != null) {
                fail(error);
                return;
            }
            if (timed) {
                latencies.record(dueNs, System.nanoTime());
            }
            counts.setRelease(BYTES, counts.getPlain(BYTES) + size);
            counts.setRelease(ACKNOWLEDGED, counts.getPlain(ACKNOWLEDGED) + 1);
            if (wakesOfferer) {
                wakeIfAwaited();
            }
        }
    }
}
