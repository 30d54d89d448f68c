package fairlane;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Future;
import org.apache.kafka.clients.producer.Callback;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.Metric;
import org.apache.kafka.common.MetricName;
import org.apache.kafka.common.errors.TimeoutException;

/** A producer whose records are reported when their transaction has ended. */
final class TransactionalSender implements Client.Sender {
    private final Outbox outbox;
    private final List<Callback> reports = new ArrayList<>();

    /** Of another class than the library's, which Deliveries would take for a full buffer. */
    private static final class CommitTimedOut extends Exception {
        private static final long serialVersionUID = 1;

        CommitTimedOut(Exception cause) {
            super(cause);
        }
    }

    TransactionalSender(Outbox outbox) {
        this.outbox = outbox;
    }

    @Override
    public Future<?> send(ProducerRecord<byte[], byte[]> record, Callback callback) {
        outbox.send(record);
        reports.add(callback);
        restUntil(System.nanoTime());
        return null;
    }

    @Override
    public void restUntil(long nextNs) {
        if (outbox.isDue(nextNs)) {
            Exception error = outbox.finish(producer -> {});
            Exception reported = error instanceof TimeoutException ? new CommitTimedOut(error) : error;
            reports.forEach(report -> report.onCompletion(null, reported));
            reports.clear();
        }
    }

    @Override
    public Map<MetricName, ? extends Metric> metrics() {
        return outbox.producer().metrics();
    }

    @Override
    public void close() {
        outbox.producer().close();
    }
}
