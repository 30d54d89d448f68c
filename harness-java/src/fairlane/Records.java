package fairlane;

import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;

/** Makes one producer's records. The library copies a record before send returns, so stamps reuse a buffer. */
final class Records {
    private final Pool pool;
    private final Job.Instance instance;
    private final Stamp stamp;
    private final String topic;
    private final Integer[] partitions;
    private byte[] stamped = new byte[Stamp.SIZE];

    Records(Job job, Job.Instance instance, Pool pool) {
        this.pool = pool;
        this.instance = instance;
        stamp = job.stamp();
        topic = instance.partitions().get(0).topic();
        partitions = job.roundRobin()
                ? instance.partitions().stream().map(TopicPartition::partition).toArray(Integer[]::new)
                : new Integer[] {null};
    }

    int entry(long sequence) {
        return (int) ((instance.first() + sequence) % pool.count());
    }

    ProducerRecord<byte[], byte[]> make(int entry, long sequence, long dueNs) {
        byte[] value = pool.values()[entry];
        if (stamp == Stamp.PREFIX) {
            value = prefixed(value, sequence, dueNs);
        }
        Integer partition = partitions[(int) (sequence % partitions.length)];
        ProducerRecord<byte[], byte[]> record = new ProducerRecord<>(topic, partition, pool.keys()[entry], value);
        if (stamp == Stamp.HEADER) {
            Stamp.write(stamped, dueNs, instance.id(), sequence);
            record.headers().add(Stamp.HEADER_NAME, stamped);
        }
        return record;
    }

    private byte[] prefixed(byte[] value, long sequence, long dueNs) {
        if (stamped.length != value.length) {
            stamped = new byte[value.length];
        }
        System.arraycopy(value, 0, stamped, 0, value.length);
        Stamp.write(stamped, dueNs, instance.id(), sequence);
        return stamped;
    }
}
