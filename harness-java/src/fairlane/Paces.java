package fairlane;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.concurrent.locks.LockSupport;

/** The paces that one producer has been given and has yet to take up. */
final class Paces {
    static final double UNPACED = Double.POSITIVE_INFINITY;

    /** Interrupting a send throws compiled code away, so it first gets this long to return by itself. */
    private static final long PATIENCE_NS = 100_000_000;

    /** A {@code count} above 0 makes it a burst of that many records, over all instances. */
    record Pace(long atNs, double rate, long count, boolean last) {}

    private final Deque<Pace> waiting = new ArrayDeque<>();
    private volatile long changeNs = Long.MAX_VALUE;
    private Thread follower;

    /** When the pace in force ends. */
    long changeNs() {
        return changeNs;
    }

    synchronized void followOnThisThread() {
        follower = Thread.currentThread();
    }

    synchronized void add(Pace pace) {
        if (pace.last()) {
            waiting.clear();
        }
        waiting.add(pace);
        changeNs = waiting.element().atNs();
        LockSupport.unpark(follower);
    }

    synchronized Pace next() {
        Pace pace = waiting.remove();
        changeNs = waiting.isEmpty() ? Long.MAX_VALUE : waiting.element().atNs();
        Thread.interrupted();
        return pace;
    }

    /** A send blocks while the buffer is full, and only an interrupt ends that. */
    synchronized void interruptIfOverdue() {
        if (follower != null && System.nanoTime() - PATIENCE_NS > changeNs) {
            follower.interrupt();
        }
    }
}
