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
        // The end is read first and written last, so that a new end never meets an old start.
        return (int) (((dueNs - endNs) & (startNs - 1 - dueNs)) >>> 63);
    }

    /** One instance's records in the window. Its thread writes; others read once no more can come. */
    static final class Tally {
        private long count;
        private long sequenceSum;

        void add(int inside, long sequence) {
            count += inside;
            sequenceSum += inside * (sequence & Stamp.SEQUENCE_MASK);
        }

        long count() {
            return count;
        }

        long sequenceSum() {
            return sequenceSum;
        }
    }
}
