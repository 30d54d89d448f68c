package fairlane;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Future;
import java.util.function.Function;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.Callback;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.Metric;
import org.apache.kafka.common.MetricName;
import org.apache.kafka.common.PartitionInfo;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.TimeoutException;

/** The real clients. Each is handed over once it has metadata for its topics. */
final class KafkaClients {
    private static final Duration METADATA_TIMEOUT = Duration.ofSeconds(30);
    private static final long METADATA_RETRY_MS = 50;

    private KafkaClients() {}

    private static void awaitMetadata(Job.Instance instance, Function<String, List<PartitionInfo>> partitionsFor)
            throws InterruptedException {
        long deadlineNs = System.nanoTime() + METADATA_TIMEOUT.toNanos();
        for (String topic : instance.topics()) {
            while (!isKnown(topic, partitionsFor)) {
                if (System.nanoTime() >= deadlineNs) {
                    throw new HarnessException(
                            "no metadata for " + topic + " in " + METADATA_TIMEOUT.toSeconds() + " s");
                }
                Thread.sleep(METADATA_RETRY_MS);
            }
        }
    }

    private static boolean isKnown(String topic, Function<String, List<PartitionInfo>> partitionsFor) {
        try {
            return !partitionsFor.apply(topic).isEmpty();
        } catch (TimeoutException notYet) {
            return false;
        }
    }

    static final class Producer implements Client.Sender {
        private final KafkaProducer<byte[], byte[]> producer;

        Producer(Settings settings, Job.Instance instance) throws InterruptedException {
            producer = new KafkaProducer<>(settings.given());
            awaitMetadata(instance, producer::partitionsFor);
        }

        @Override
        public Future<?> send(ProducerRecord<byte[], byte[]> record, Callback callback) {
            return producer.send(record, callback);
        }

        @Override
        public Map<MetricName, ? extends Metric> metrics() {
            return producer.metrics();
        }

        @Override
        public void close() {
            producer.close();
        }
    }

    static class Consumer implements Client.Receiver {
        final KafkaConsumer<byte[], byte[]> consumer;

        Consumer(Settings settings, Job.Instance instance) throws InterruptedException {
            consumer = new KafkaConsumer<>(settings.given());
            awaitMetadata(instance, topic -> consumer.partitionsFor(topic, METADATA_TIMEOUT));
        }

        @Override
        public void assign(Map<TopicPartition, Long> offsets) {
            consumer.assign(offsets.keySet());
            // A number, unlike seekToBeginning, needs no ListOffsets request before the first fetch.
            offsets.forEach(consumer::seek);
        }

        /** The library refuses to poll without an assignment, so it keeps a paused one until it is released. */
        @Override
        public void idle(long waitNs) {
            if (consumer.assignment().isEmpty()) {
                Clock.sleep(waitNs);
            } else {
                consumer.pause(consumer.assignment());
                take(waitNs);
            }
        }

        @Override
        public void release() {
            consumer.unsubscribe();
        }

        @Override
        public ConsumerRecords<byte[], byte[]> take(long waitNs) {
            // Rounded up, since a poll of under a millisecond would spin.
            return consumer.poll(Duration.ofMillis((waitNs + 999_999) / 1_000_000));
        }

        @Override
        public Long position() {
            long sum = 0;
            for (TopicPartition partition : consumer.assignment()) {
                sum += consumer.position(partition);
            }
            return sum;
        }

        @Override
        public Map<MetricName, ? extends Metric> metrics() {
            return consumer.metrics();
        }

        @Override
        public void close() {
            consumer.close();
        }
    }
}
