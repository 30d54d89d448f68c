package fairlane;

import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.utils.AppInfoParser;

/** What the runtime knows of itself. */
final class Jvm {
    private static final List<GarbageCollectorMXBean> COLLECTORS = ManagementFactory.getGarbageCollectorMXBeans();

    private Jvm() {}

    static long gcPausesNs() {
        long millis = 0;
        for (GarbageCollectorMXBean collector : COLLECTORS) {
            // ZGC and Shenandoah list their concurrent work as "Cycles". "G1 Concurrent GC" holds only pauses.
            if (!collector.getName().endsWith("Cycles")) {
                millis += Math.max(0, collector.getCollectionTime());
            }
        }
        return millis * 1_000_000;
    }

    static Map<String, String> versions() {
        return Map.of(
                "library", AppInfoParser.getVersion(),
                "jdk", Runtime.version().toString(),
                "gc", collectorName(),
                "jvm_flags", String.join(" ", flags()));
    }

    static String libraryJar() {
        return AppInfoParser.class.getProtectionDomain().getCodeSource().getLocation().getPath();
    }

    private static String collectorName() {
        String firstWord = COLLECTORS.get(0).getName().split(" ")[0];
        return switch (firstWord) {
            case "Copy" -> "Serial";
            case "PS" -> "Parallel";
            default -> firstWord;
        };
    }

    /** System properties can hold passwords, and the archive's path is of this machine alone. */
    private static List<String> flags() {
        List<String> flags = new ArrayList<>();
        for (String flag : ManagementFactory.getRuntimeMXBean().getInputArguments()) {
            if (flag.startsWith("-X") && !flag.startsWith("-XX:SharedArchiveFile")) {
                flags.add(flag);
            }
        }
        return flags;
    }
}
