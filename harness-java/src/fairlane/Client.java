package fairlane;

import java.util.Map;
import java.util.Set;
import java.util.concurrent.Future;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.producer.Callback;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.Metric;
import org.apache.kafka.common.MetricName;
import org.apache.kafka.common.TopicPartition;

/** What the loops need from a library object. A process loads one kind only, so the calls are inlined. */
interface Client {
    default Map<MetricName, ? extends Metric> metrics() {
        return Map.of();
    }

    default void close() {}

    interface Sender extends Client {
        Future<?> send(ProducerRecord<byte[], byte[]> record, Callback callback);

        /** No record comes before {@code nextNs}, so a transaction that would be due by then ends now. */
        default void restUntil(long nextNs) {}
    }

    interface Receiver extends Client {
        void assign(Map<TopicPartition, Long> offsets);

        /** Serves the library for up to {@code waitNs}, taking no record. */
        void idle(long waitNs);

        /** Gives up the assignment, and drops whatever is buffered. */
        void release();

        /** What is ready. Blocks only when nothing is. */
        ConsumerRecords<byte[], byte[]> take(long waitNs);

        /** Null if it cannot tell. */
        Long position();

        /** How many records the next pass holds. Only a client with no broker needs to be told. */
        default void expect(long records) {}

        default void join() {
            throw new HarnessException("only an instance with a group can join");
        }

        /** Commits what it has read, and leaves its group. */
        default void leave() {}

        /** How often its group has put it out. Any thread may ask. */
        default int evictions() {
            return 0;
        }

        /** The partitions that its group has given it, or null outside a group. */
        default Set<TopicPartition> owned() {
            return null;
        }
    }
}
