package fairlane;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.KafkaException;

/** Records that succeed or fail together: those of a transaction, or else those of one poll. */
final class Outbox {
    private static final long AFTER_ERROR_NS = 100_000_000;

    private final Application.Transaction transaction; // or null
    private final Settings settings;
    private final List<String> topics;
    private final Latencies.Writer commits;
    private final List<ProducerRecord<byte[], byte[]>> toSendAgain = new ArrayList<>();
    private KafkaProducer<byte[], byte[]> producer;
    private volatile Exception failure;
    private long size;
    private long deadlineNs = Long.MAX_VALUE;
    private double abortsOwed;

    Outbox(Application.Transaction transaction, Settings settings, List<String> topics, Latencies.Writer commits) {
        this.transaction = transaction;
        this.settings = settings;
        this.topics = topics;
        this.commits = commits;
        open();
    }

    KafkaProducer<byte[], byte[]> producer() {
        return producer;
    }

    boolean isEmpty() {
        return size == 0;
    }

    long deadlineNs() {
        return deadlineNs;
    }

    boolean isDue(long atNs) {
        return size > 0 && (transaction == null || size >= transaction.records() || atNs >= deadlineNs);
    }

    void send(ProducerRecord<byte[], byte[]> record) {
        if (size++ == 0 && transaction != null) {
            deadlineNs = System.nanoTime() + transaction.everyNs();
            abortsOwed += transaction.abortShare();
            producer.beginTransaction();
        }
        if (abortsOwed >= 1) {
            toSendAgain.add(record);
        }
        offer(record);
    }

    /** Gives the error, or null. {@code addOffsets} comes before a transaction's commit, or else after the flush. */
    Exception finish(Consumer<KafkaProducer<byte[], byte[]>> addOffsets) {
        try {
            if (transaction == null) {
                producer.flush();
                requireNoFailure();
                addOffsets.accept(producer);
            } else {
                commit(addOffsets);
            }
            clear();
            return null;
        } catch (KafkaException | IllegalStateException error) {
            System.err.println(error);
            discard();
            return error;
        }
    }

    /** A producer that cannot abort makes way for a new one, whose start settles the transaction either way. */
    void discard() {
        try {
            if (transaction != null && size > 0) {
                producer.abortTransaction();
            }
        } catch (KafkaException | IllegalStateException error) {
            System.err.println(error);
            reopen();
        }
        clear();
    }

    private void commit(Consumer<KafkaProducer<byte[], byte[]>> addOffsets) {
        if (abortsOwed >= 1) {
            abortsOwed--;
            producer.flush(); // an abort would drop what is still queued
            producer.abortTransaction();
            producer.beginTransaction();
            toSendAgain.forEach(this::offer);
        }
        requireNoFailure();
        long beganNs = System.nanoTime();
        addOffsets.accept(producer);
        producer.commitTransaction();
        commits.record(beganNs, System.nanoTime());
    }

    private void offer(ProducerRecord<byte[], byte[]> record) {
        try {
            producer.send(record, (metadata, error) -> {
                if (error != null) {
                    failure = error;
                }
            });
        } catch (KafkaException | IllegalStateException error) {
            failure = error;
        }
    }

    private void requireNoFailure() {
        if (failure != null) {
            throw new KafkaException(failure);
        }
    }

    private void clear() {
        size = 0;
        deadlineNs = Long.MAX_VALUE;
        failure = null;
        toSendAgain.clear();
    }

    private void open() {
        producer = new KafkaProducer<>(settings.given());
        topics.forEach(producer::partitionsFor);
        if (transaction != null) {
            producer.initTransactions();
        }
    }

    private void reopen() {
        while (true) {
            producer.close(Duration.ZERO);
            try {
                open();
                return;
            } catch (KafkaException error) {
                System.err.println(error);
                Clock.sleep(AFTER_ERROR_NS);
            }
        }
    }
}
