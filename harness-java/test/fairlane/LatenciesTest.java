package fairlane;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.List;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

final class LatenciesTest {
    private final Window window = new Window();
    private final Latencies latencies = new Latencies(window);
    private final Latencies.Writer writer = latencies.newWriter();

    @ParameterizedTest
    @CsvSource({"-5, 0", "2047, 2047", "2048, 2049", "4096, 4099", "7200000000, 3600809983"})
    void aTimeIsNamedByTheTopOfItsBucket(long micros, long top) {
        writer.record(0, micros * 1000);
        assertEquals(List.of(List.of(top, 1L)), latencies.takeRecent());
        assertEquals(List.of(), latencies.takeRecent());
    }

    @Test
    void theWindowHoldsItsStartAndNotItsEnd() {
        window.set(1000, 2000);
        List<Integer> inside = LongStream.of(999, 1000, 1999, 2000)
                .mapToObj(dueNs -> writer.record(dueNs, dueNs + 5000))
                .toList();
        assertEquals(List.of(0, 1, 1, 0), inside);
        assertEquals(List.of(List.of(5L, 2L)), latencies.ofWindow());
    }

    @Test
    void windowsAddUpHoweverOftenTheyAreRead() {
        window.set(1000, 2000);
        writer.record(1000, 6000);
        assertEquals(List.of(List.of(5L, 1L)), latencies.ofWindow());
        window.set(3000, 4000);
        writer.record(3000, 10_000);
        assertEquals(List.of(List.of(5L, 1L), List.of(7L, 1L)), latencies.ofWindow());
    }
}
