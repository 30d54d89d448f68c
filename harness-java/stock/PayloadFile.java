package fairlane;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;

/** The pool as UTF-8 text, which is all that the tool reads. Every value keeps its length. */
record PayloadFile(double meanSize) {
    static final String DELIMITER_PATTERN = "\\x00";
    private static final int DELIMITER = 0;

    static PayloadFile write(Pool pool, Path path, String codec) throws IOException {
        long bytes = 0;
        try (OutputStream file = new BufferedOutputStream(Files.newOutputStream(path))) {
            for (int entry = 0; entry < pool.count(); entry++) {
                byte[] value = pool.values()[entry];
                if (pool.keys()[entry] != null || value.length == 0) {
                    throw new HarnessException("Kafka's producer perf test sends no keys and no empty values");
                }
                file.write(isText(value) ? value : asText(value, codec));
                file.write(DELIMITER);
                bytes += value.length;
            }
        }
        return new PayloadFile((double) bytes / pool.count());
    }

    private static boolean isText(byte[] value) {
        String text = new String(value, UTF_8);
        return text.indexOf(DELIMITER) < 0 && Arrays.equals(text.getBytes(UTF_8), value);
    }

    private static byte[] asText(byte[] value, String codec) {
        // With 7 bits to a byte, these two would save an eighth that no other client can.
        if (List.of("gzip", "zstd").contains(codec)) {
            throw new HarnessException(
                    "Kafka's producer perf test sends only text, so with " + codec + " it needs payload: text");
        }
        byte[] text = new byte[value.length];
        for (int at = 0; at < value.length; at++) {
            text[at] = (byte) Math.max(value[at] & 0x7f, DELIMITER + 1);
        }
        return text;
    }
}
