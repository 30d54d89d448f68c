package fairlane;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Properties;
import java.util.function.Consumer;
import org.apache.kafka.common.utils.AppInfoParser;

/** One of the two tools, and what running either takes. */
interface StockTool {
    Map<String, String> effective();

    Map<String, Long> counts();

    void handle(Message message);

    static boolean isAtLeast(int major, int minor) {
        String[] version = AppInfoParser.getVersion().split("\\.");
        return Integer.parseInt(version[0]) * 1000 + Integer.parseInt(version[1]) >= major * 1000 + minor;
    }

    /** 4.2 renamed several flags, and let the producer report more often than every 5 s. */
    static boolean hasNewFlags() {
        return isAtLeast(4, 2);
    }

    /** Private to this user. Beside the pool, it goes with the run even if this process is killed. */
    static Path temporaryFile(Job job) throws IOException {
        Path file = Files.createTempFile(job.pool().toAbsolutePath().getParent(), "perf-test", null);
        file.toFile().deleteOnExit();
        return file;
    }

    static String propertiesFile(Job job, Map<String, String> settings) throws IOException {
        Properties properties = new Properties();
        properties.putAll(settings);
        Path file = temporaryFile(job);
        try (OutputStream out = Files.newOutputStream(file)) {
            properties.store(out, null);
        }
        return file.toString();
    }

    /** Hands over each line of standard output, on the thread that printed it. */
    static void onEachLine(Consumer<String> reader) {
        OutputStream lines = new OutputStream() {
            private final ByteArrayOutputStream line = new ByteArrayOutputStream();

            @Override
            public void write(int character) {
                if (character == '\n') {
                    String text = line.toString(UTF_8);
                    line.reset();
                    reader.accept(text);
                } else {
                    line.write(character);
                }
            }
        };
        System.setOut(new PrintStream(lines, false, UTF_8));
    }
}
