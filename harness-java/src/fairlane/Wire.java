package fairlane;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.grack.nanojson.JsonParser;
import com.grack.nanojson.JsonParserException;
import com.grack.nanojson.JsonWriter;
import java.io.BufferedReader;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.lang.reflect.Field;
import java.util.LinkedHashMap;
import java.util.Map;

/** JSON lines in and out, and the ways in which the process ends. */
final class Wire {
    /** Where run.sh puts standard output. */
    private static final int OUTPUT_DESCRIPTOR = 3;

    private final BufferedReader input = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    private final OutputStream output;
    private boolean finished;

    Wire() throws ReflectiveOperationException {
        // Opening /dev/fd/3 would fail for a socket, or for a pipe that another user made.
        FileDescriptor descriptor = new FileDescriptor();
        Field number = FileDescriptor.class.getDeclaredField("fd");
        number.setAccessible(true);
        number.setInt(descriptor, OUTPUT_DESCRIPTOR);
        output = new FileOutputStream(descriptor);
    }

    /** Exits the process at the end of input. */
    Message read() throws IOException {
        String line = input.readLine();
        if (line == null) {
            System.exit(0);
        }
        try {
            return new Message(JsonParser.object().from(line));
        } catch (JsonParserException error) {
            // The line is not quoted: a job can hold passwords.
            throw new HarnessException("a line of input is not a JSON object with a type");
        }
    }

    synchronized void send(String type, Map<String, ?> fields) {
        if (finished) {
            return;
        }
        finished = type.equals("done") || type.equals("error");
        Map<String, Object> message = new LinkedHashMap<>();
        message.put("type", type);
        message.putAll(fields);
        try {
            output.write(JsonWriter.string(message).concat("\n").getBytes(UTF_8));
        } catch (IOException nobodyListens) {
            System.exit(1);
        }
    }

    /** Nothing follows {@code done}, until its job has been reset. */
    synchronized void reopen() {
        finished = false;
    }

    void fail(Throwable error) {
        try {
            if (!(error instanceof HarnessException)) {
                error.printStackTrace();
            }
            send("error", Map.of("message", describe(error)));
        } finally {
            System.exit(1);
        }
    }

    /** Kafka wraps the telling exception in one such as "Failed to construct kafka producer". */
    static String describe(Throwable error) {
        String text = error instanceof HarnessException ? error.getMessage() : error.toString();
        return error.getCause() == null ? text : text + ": " + describe(error.getCause());
    }
}
