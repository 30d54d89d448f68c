package fairlane;

import java.util.Map;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.consumer.OffsetCommitCallback;
import org.apache.kafka.common.TopicPartition;

/** One consumer's commits. The library gives their answers on the polling thread. */
final class Commits implements OffsetCommitCallback {
    /** Asynchronous commits; the next one waits. */
    private static final int MOST_UNANSWERED = 100;

    private final Consumer<?, ?> consumer;
    private final Job.Commit mode;
    private int unanswered;

    Commits(Consumer<?, ?> consumer, Job.Commit mode) {
        this.consumer = consumer;
        this.mode = mode;
    }

    void commit() {
        if (mode == Job.Commit.ASYNC && unanswered < MOST_UNANSWERED) {
            unanswered++;
            consumer.commitAsync(this);
        } else {
            commitAndWait();
        }
    }

    void commitAndWait() {
        if (mode != Job.Commit.NONE) {
            consumer.commitSync();
        }
    }

    @Override
    public void onComplete(Map<TopicPartition, OffsetAndMetadata> offsets, Exception error) {
        unanswered--;
        if (error != null) {
            System.err.println("cannot commit: " + error);
        }
    }
}
