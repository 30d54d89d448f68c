package fairlane;

import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;

/** A member that sends each record on, and commits its offsets with them or after them. */
final class Pipeline {
    private final GroupMember member;
    private final Application application;
    private final Outbox outbox;
    private final Map<Integer, Long> lastOffsets = new HashMap<>();
    private final String input;
    // From 2.5 on. The harness also compiles against older versions.
    private final Method committed = method(KafkaConsumer.class, "committed", Set.class);
    private final Method groupMetadata = method(KafkaConsumer.class, "groupMetadata");
    private final Method sendOffsets =
            method(KafkaProducer.class, "sendOffsetsToTransaction", Map.class, groupMetadata.getReturnType());
    private int revocations;
    private boolean mustRewind;

    Pipeline(Application application, Job.Instance instance, GroupMember member, Latencies.Writer commits) {
        this.member = member;
        this.application = application;
        input = instance.topics().get(0);
        Map<String, String> settings = new HashMap<>(application.output().settings());
        if (application.transaction() != null) {
            settings.putAll(application.transaction().settingsOf(instance));
        }
        List<String> topics = List.of(application.output().topic());
        outbox = new Outbox(application.transaction(), Settings.ofProducer(settings), topics, commits);
    }

    /** Gives how long the next poll may wait. */
    long beforePoll(long longestNs) {
        if (outbox.isDue(System.nanoTime())) {
            finish();
        }
        if (mustRewind) {
            rewind();
        }
        return Math.max(0, Math.min(longestNs, outbox.deadlineNs() - System.nanoTime()));
    }

    /** False if the poll's records are to be dropped, since an open transaction's partitions may have moved. */
    boolean accepts(ConsumerRecords<byte[], byte[]> records) {
        if (revocations != member.revocations() && !outbox.isEmpty()) {
            outbox.discard();
            lastOffsets.clear();
            mustRewind = true;
        }
        revocations = member.revocations();
        return !mustRewind && !records.isEmpty();
    }

    /** False if the rest of the poll is to be dropped. */
    boolean forward(ConsumerRecord<byte[], byte[]> record) {
        outbox.send(new ProducerRecord<>(
                application.output().topic(), record.partition(), record.key(), record.value(), record.headers()));
        lastOffsets.put(record.partition(), record.offset());
        if (application.transaction() != null && outbox.isDue(System.nanoTime())) {
            finish();
        }
        return !mustRewind;
    }

    void finish() {
        Map<TopicPartition, OffsetAndMetadata> offsets = new HashMap<>();
        lastOffsets.forEach((partition, last) ->
                offsets.put(new TopicPartition(input, partition), new OffsetAndMetadata(last + 1)));
        lastOffsets.clear();
        mustRewind |= !offsets.isEmpty() && outbox.finish(producer -> commit(producer, offsets)) != null;
    }

    private void commit(KafkaProducer<byte[], byte[]> producer, Map<TopicPartition, OffsetAndMetadata> offsets) {
        if (application.transaction() == null) {
            member.consumer.commitSync(offsets);
        } else {
            call(sendOffsets, producer, offsets, call(groupMetadata, member.consumer));
        }
    }

    private void rewind() {
        ((Map<?, ?>) call(committed, member.consumer, member.owned()))
                .forEach((partition, at) -> member.consumer.seek((TopicPartition) partition, (OffsetAndMetadata) at));
        mustRewind = false;
    }

    private static Method method(Class<?> owner, String name, Class<?>... parameters) {
        try {
            return owner.getMethod(name, parameters);
        } catch (NoSuchMethodException absent) {
            throw new HarnessException("a pipeline needs version 2.5 or later");
        }
    }

    private static Object call(Method method, Object target, Object... arguments) {
        try {
            return method.invoke(target, arguments);
        } catch (InvocationTargetException thrown) {
            throw (RuntimeException) thrown.getCause();
        } catch (IllegalAccessException error) {
            throw new HarnessException(error.toString());
        }
    }
}
