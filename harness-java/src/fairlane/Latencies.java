package fairlane;

import java.util.ArrayList;
import java.util.List;
import org.HdrHistogram.Histogram;
import org.HdrHistogram.HistogramIterationValue;
import org.HdrHistogram.SingleWriterRecorder;

/** One of the protocol's histograms. Each recording thread has a writer of its own, and never waits. */
final class Latencies {
    private static final long HOUR_US = 3_600_000_000L;
    private static final int DIGITS = 3;

    private final Window window;
    private final List<Writer> writers = new ArrayList<>();
    private final Histogram recent = new Histogram(HOUR_US, DIGITS);
    private final Histogram ofWindow = new Histogram(HOUR_US, DIGITS);

    Latencies(Window window) {
        this.window = window;
    }

    synchronized Writer newWriter() {
        Writer writer = new Writer(window);
        writers.add(writer);
        return writer;
    }

    /** Everything recorded since the last call. */
    synchronized List<List<Long>> takeRecent() {
        collect();
        List<List<Long>> pairs = pairs(recent);
        recent.reset();
        return pairs;
    }

    synchronized List<List<Long>> ofWindow() {
        collect();
        return pairs(ofWindow);
    }

    private void collect() {
        for (Writer writer : writers) {
            add(recent, writer.take(0));
            Histogram inside = writer.take(1);
            add(recent, inside);
            add(ofWindow, inside);
        }
    }

    /** Most of them are empty, and adding one walks every bucket on the client's core. */
    private static void add(Histogram sum, Histogram part) {
        if (part.getTotalCount() > 0) {
            sum.add(part);
        }
    }

    private static List<List<Long>> pairs(Histogram histogram) {
        List<List<Long>> pairs = new ArrayList<>();
        for (HistogramIterationValue bucket : histogram.recordedValues()) {
            pairs.add(List.of(bucket.getValueIteratedTo(), bucket.getCountAtValueIteratedTo()));
        }
        return pairs;
    }

    static final class Writer {
        private final Window window;
        /** Outside the window, and inside it. */
        private final SingleWriterRecorder[] recorders = {
            new SingleWriterRecorder(HOUR_US, DIGITS), new SingleWriterRecorder(HOUR_US, DIGITS)
        };
        private final Histogram[] spares = new Histogram[recorders.length];

        private Writer(Window window) {
            this.window = window;
        }

        /** Returns 1 if the record belongs to the window, else 0. */
        int record(long dueNs, long nowNs) {
            int inside = window.holds(dueNs);
            recorders[inside].recordValue(Math.max(0, Math.min(HOUR_US, (nowNs - dueNs) / 1000)));
            return inside;
        }

        private Histogram take(int inside) {
            spares[inside] = recorders[inside].getIntervalHistogram(spares[inside]);
            return spares[inside];
        }
    }
}
