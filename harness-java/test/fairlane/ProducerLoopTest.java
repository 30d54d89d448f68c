package fairlane;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.function.BooleanSupplier;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Drives the second of three instances, on the null client. */
@Timeout(60)
final class ProducerLoopTest {
    private static final long MILLISECOND = 1_000_000;

    private final Window window = new Window();
    private ProducerLoop loop;
    private Thread thread;

    @BeforeEach
    void start() throws InterruptedException {
        Job.Instance instance = new Job.Instance(0, 0, List.of(new TopicPartition("t", 0)), null);
        Job job = new Job(
                true, null, Map.of(), Collections.nCopies(3, instance), true, Stamp.NONE, Job.Commit.NONE, null, true,
                false, new Application(0, 0, 0, List.of(), -1, false, null, null));
        Map<String, Latencies> histograms = Map.of("ack", new Latencies(window), "delay", new Latencies(window));
        loop = new ProducerLoop(job, 1, new Pool(new byte[1][], new byte[1][10], List.of()), null, histograms);
        loop.connect();
        thread = new Thread(loop::run);
        thread.start();
    }

    @AfterEach
    void stop() throws InterruptedException {
        loop.stop();
        thread.join();
    }

    @Test
    void aLateInstanceSendsEachOfItsSlots() throws InterruptedException {
        long atNs = System.nanoTime() - 1000 * MILLISECOND;
        window.set(atNs + 10 * MILLISECOND, atNs + 20 * MILLISECOND);
        loop.schedule(new Paces.Pace(atNs, 1000, 0, false));
        await(() -> loop.attempted() > 300);
        // Its records 3, 4, 5 and 6 are due after 10, 13, 16 and 19 ms.
        assertEquals(4, loop.tally().count());
        assertEquals(3 + 4 + 5 + 6, loop.tally().sequenceSum());
    }

    @Test
    void eachBurstSendsItsShareAndSettlesAnew() throws InterruptedException {
        for (int burst = 1; burst <= 2; burst++) {
            loop.schedule(new Paces.Pace(System.nanoTime(), Paces.UNPACED, 302, false));
            await(() -> loop.settledNs() > 0);
            assertEquals(101 * burst, loop.deliveries.acknowledged());
        }
    }

    private static void await(BooleanSupplier condition) throws InterruptedException {
        while (!condition.getAsBoolean()) {
            Thread.sleep(1);
        }
    }
}
