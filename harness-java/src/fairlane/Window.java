package fairlane;

/** The measured window. Nothing branches on it, so opening it cannot make the JIT throw compiled code away. */
final class Window {
    private volatile long startNs;
    private volatile long endNs;

    void set(long startNs, long endNs) {
        this.startNs = startNs;
        this.endNs = endNs;
    }

    /** 1 for a record that belongs to the window, else 0. */
    int holds(long dueNs) {
        return (int) (((startNs - 1 - dueNs) & (dueNs - endNs)) >>> 63);
    }

    /** One instance's records in the window. Its thread writes; others read once it has stopped. */
    static final class Tally {
        long count;
        long sequenceSum;

        void add(int inside, long sequence) {
            count += inside;
            sequenceSum += inside * (sequence & Stamp.SEQUENCE_MASK);
        }
    }
}
