package fairlane;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.producer.Callback;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;

/** Clients that do nothing, which show how fast the harness itself can go. */
final class NullClients {
    private NullClients() {}

    static final class Producer implements Client.Sender {
        private static final Future<?> DONE = CompletableFuture.completedFuture(null);

        /** Keeps the JIT from leaving out the making of the record. */
        private ProducerRecord<byte[], byte[]> last;

        @Override
        public Future<?> send(ProducerRecord<byte[], byte[]> record, Callback callback) {
            last = record;
            callback.onCompletion(null, null);
            return DONE;
        }
    }

    /** Every record seems to come from the instance's first partition. */
    static final class Consumer implements Client.Receiver {
        private final List<ConsumerRecord<byte[], byte[]>> records = new ArrayList<>();
        private final TopicPartition partition;
        private final long first;
        private final int batch;
        private long next;
        private long end;

        Consumer(Settings settings, Job.Instance instance, Pool pool) {
            partition = instance.partitions().get(0);
            first = instance.first();
            batch = Integer.parseInt(settings.effective().get("max.poll.records"));
            for (int entry = 0; entry < pool.count(); entry++) {
                records.add(new ConsumerRecord<>(
                        partition.topic(), partition.partition(), entry, pool.keys()[entry], pool.values()[entry]));
            }
        }

        @Override
        public void expect(long count) {
            next = first;
            end = first + count;
        }

        @Override
        public void assign(Map<TopicPartition, Long> offsets) {}

        @Override
        public void idle(long waitNs) {
            Clock.sleep(waitNs);
        }

        @Override
        public void release() {
            end = next;
        }

        @Override
        @SuppressWarnings("deprecation") // the constructor that replaces this one is missing before 4.0
        public ConsumerRecords<byte[], byte[]> take(long waitNs) {
            if (next == end) {
                idle(waitNs);
                return ConsumerRecords.empty();
            }
            int entry = (int) (next % records.size());
            int count = (int) Math.min(end - next, Math.min(batch, records.size() - entry));
            next += count;
            return new ConsumerRecords<>(Map.of(partition, records.subList(entry, entry + count)));
        }

        @Override
        public Long position() {
            return null;
        }
    }
}
