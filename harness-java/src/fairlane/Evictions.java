package fairlane;

import java.util.Collection;
import org.apache.kafka.clients.consumer.ConsumerRebalanceListener;
import org.apache.kafka.common.TopicPartition;

/** Counts how often one member was put out of its group. The library can tell of one eviction in several ways. */
final class Evictions implements ConsumerRebalanceListener {
    private final Runnable beforeRevoking;
    private volatile int count;
    private int revocations;
    private boolean isMember;

    Evictions(Runnable beforeRevoking) {
        this.beforeRevoking = beforeRevoking;
    }

    int count() {
        return count;
    }

    /** How often it has given up or lost partitions. */
    int revocations() {
        return revocations;
    }

    void note() {
        if (isMember) {
            isMember = false;
            count++;
            System.err.println("put out of its group");
        }
    }

    @Override
    public void onPartitionsAssigned(Collection<TopicPartition> partitions) {
        isMember = true;
    }

    @Override
    public void onPartitionsRevoked(Collection<TopicPartition> partitions) {
        revocations++;
        beforeRevoking.run();
    }

    /** An override from version 2.4 on. */
    public void onPartitionsLost(Collection<TopicPartition> partitions) {
        revocations++;
        note();
    }
}
