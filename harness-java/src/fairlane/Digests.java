package fairlane;

import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.zip.CRC32;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.common.TopicPartition;

/** A running CRC-32 of each partition's keys and values. */
final class Digests {
    private static final class Digest {
        final CRC32 crc = new CRC32();
        long records;
    }

    private final Map<TopicPartition, Digest> byPartition = new HashMap<>();

    Digests(Collection<TopicPartition> partitions) {
        for (TopicPartition partition : partitions) {
            byPartition.put(partition, new Digest());
        }
    }

    void add(ConsumerRecords<byte[], byte[]> records) {
        for (TopicPartition partition : records.partitions()) {
            Digest digest = byPartition.get(partition);
            for (ConsumerRecord<byte[], byte[]> record : records.records(partition)) {
                update(digest.crc, record.key());
                update(digest.crc, record.value());
                digest.records++;
            }
        }
    }

    void writeTo(Map<String, Map<String, List<Long>>> byTopic) {
        byPartition.forEach((partition, digest) -> byTopic.computeIfAbsent(partition.topic(), topic -> new HashMap<>())
                .put(String.valueOf(partition.partition()), List.of(digest.records, digest.crc.getValue())));
    }

    private static void update(CRC32 crc, byte[] field) {
        if (field != null) {
            crc.update(field);
        }
    }
}
