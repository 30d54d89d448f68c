package fairlane;

import java.util.Map;
import java.util.Set;
import org.apache.kafka.clients.consumer.CommitFailedException;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.RebalanceInProgressException;

/** A consumer whose group gives it its partitions. It keeps them, and pauses where another would release. */
final class GroupMember extends KafkaClients.Consumer {
    private final Job.Instance instance;
    private final Commits commits;
    private final Evictions evictions;
    private boolean uncommitted;

    GroupMember(Settings settings, Job.Instance instance, Job job) throws InterruptedException {
        super(settings, instance);
        this.instance = instance;
        commits = new Commits(consumer, job.commit());
        evictions = new Evictions(job.application().audit() ? () -> commit(commits::commitAndWait) : () -> {});
    }

    @Override
    public void join() {
        consumer.subscribe(instance.topics(), evictions);
    }

    @Override
    public void leave() {
        commit(commits::commitAndWait);
        consumer.close();
    }

    @Override
    public int evictions() {
        return evictions.count();
    }

    int revocations() {
        return evictions.revocations();
    }

    @Override
    public Set<TopicPartition> owned() {
        return consumer.assignment();
    }

    @Override
    public void assign(Map<TopicPartition, Long> offsets) {
        offsets.forEach(consumer::seek);
        consumer.resume(offsets.keySet());
    }

    @Override
    public void release() {
        consumer.pause(consumer.assignment());
    }

    @Override
    public ConsumerRecords<byte[], byte[]> take(long waitNs) {
        if (uncommitted) {
            uncommitted = false;
            commit(commits::commit);
        }
        ConsumerRecords<byte[], byte[]> records = super.take(waitNs);
        uncommitted = !records.isEmpty();
        return records;
    }

    /** After a refusal, the next poll joins the group again. */
    private void commit(Runnable commit) {
        try {
            commit.run();
        } catch (CommitFailedException notAMember) {
            evictions.note();
        } catch (RebalanceInProgressException refusal) {
            System.err.println("cannot commit: " + refusal);
        }
    }
}
