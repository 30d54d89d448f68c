package fairlane;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.Consumer;
import org.junit.jupiter.api.Test;

final class CommitsTest {
    private final List<String> calls = new ArrayList<>();
    private final Consumer<?, ?> silent = (Consumer<?, ?>) Proxy.newProxyInstance(
            Consumer.class.getClassLoader(), new Class<?>[] {Consumer.class}, (self, method, arguments) -> {
                calls.add(method.getName());
                return null;
            });

    @Test
    void onlyAJobThatAsksForCommitsGetsThem() {
        new Commits(silent, Job.Commit.NONE).commit();
        new Commits(silent, Job.Commit.SYNC).commit();
        assertEquals(List.of("commitSync"), calls);
    }

    @Test
    void aCommitWaitsWhileAHundredAreUnanswered() {
        Commits commits = new Commits(silent, Job.Commit.ASYNC);
        for (int poll = 0; poll < 101; poll++) {
            commits.commit();
        }
        commits.onComplete(Map.of(), null);
        commits.commit();
        assertEquals(Collections.nCopies(100, "commitAsync"), calls.subList(0, 100));
        assertEquals(List.of("commitSync", "commitAsync"), calls.subList(100, calls.size()));
    }
}
