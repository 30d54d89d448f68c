package fairlane;

import java.util.Comparator;
import java.util.List;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;

/** Makes one producer's records. The library copies a record before send returns, so stamps reuse a buffer. */
final class Records {
    private final Pool pool;
    private final Job.Instance instance;
    private final Stamp stamp;
    private final String[] headerNames;
    private final String[] topics;
    private final Integer[] partitions;
    private final boolean areKept; // to be sent again after an abort
    private byte[] stamped = new byte[Stamp.SIZE];

    Records(Job job, Job.Instance instance, Pool pool) {
        this.pool = pool;
        this.instance = instance;
        stamp = job.stamp();
        areKept = job.application().transaction() != null && job.application().transaction().abortShare() > 0;
        headerNames = job.application().headers().toArray(String[]::new);
        // Every topic's first partition, then every topic's second.
        List<TopicPartition> places = instance.partitions().stream()
                .sorted(Comparator.comparing(TopicPartition::partition))
                .toList();
        topics = places.stream().map(TopicPartition::topic).toArray(String[]::new);
        partitions = job.roundRobin()
                ? places.stream().map(TopicPartition::partition).toArray(Integer[]::new)
                : new Integer[topics.length];
    }

    int entry(long sequence) {
        return (int) ((instance.first() + sequence) % pool.count());
    }

    ProducerRecord<byte[], byte[]> make(int entry, long sequence, long dueNs) {
        byte[] value = pool.values()[entry];
        if (stamp == Stamp.PREFIX) {
            value = prefixed(value, sequence, dueNs);
        }
        int place = (int) (sequence % partitions.length);
        ProducerRecord<byte[], byte[]> record =
                new ProducerRecord<>(topics[place], partitions[place], pool.keys()[entry], value);
        for (int header = 0; header < headerNames.length; header++) {
            record.headers().add(headerNames[header], pool.headers().get(header).get(entry));
        }
        if (stamp == Stamp.HEADER) {
            stamped = areKept ? new byte[Stamp.SIZE] : stamped;
            Stamp.write(stamped, dueNs, instance.id(), sequence);
            record.headers().add(Stamp.HEADER_NAME, stamped);
        }
        return record;
    }

    private byte[] prefixed(byte[] value, long sequence, long dueNs) {
        if (areKept || stamped.length != value.length) {
            stamped = new byte[value.length];
        }
        System.arraycopy(value, 0, stamped, 0, value.length);
        Stamp.write(stamped, dueNs, instance.id(), sequence);
        return stamped;
    }
}
