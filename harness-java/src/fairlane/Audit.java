package fairlane;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** What became of each record since the last report. A record is the second half of its stamp. */
final class Audit {
    private static Map<String, List<Long>> records = new HashMap<>();

    private Audit() {}

    static synchronized void note(String outcome, long record) {
        records.computeIfAbsent(outcome, unused -> new ArrayList<>()).add(record);
    }

    /** By outcome, each range as its instance, its first sequence number and its length. */
    static Map<String, Object> takeRanges() {
        Map<String, Object> found = new HashMap<>();
        take().forEach((outcome, noted) -> found.put(outcome, ranges(noted)));
        return found;
    }

    private static synchronized Map<String, List<Long>> take() {
        Map<String, List<Long>> taken = records;
        records = new HashMap<>();
        return taken;
    }

    private static List<List<Long>> ranges(List<Long> noted) {
        noted.sort(null);
        List<List<Long>> ranges = new ArrayList<>();
        for (int start = 0, end = 1; start < noted.size(); end++) {
            long first = noted.get(start);
            if (end == noted.size() || noted.get(end) != first + end - start) {
                ranges.add(List.of(first >>> Integer.SIZE, first & Stamp.SEQUENCE_MASK, (long) end - start));
                start = end;
            }
        }
        return ranges;
    }
}
