package fairlane;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.text.ParseException;
import jdk.jfr.Configuration;
import jdk.jfr.Recording;

/** A Flight Recorder file of the whole trial. */
final class Profile {
    /** A profile gets passed around, and these can hold passwords. */
    private static final String[] PRIVATE_EVENTS = {
        "jdk.InitialEnvironmentVariable", "jdk.InitialSystemProperty", "jdk.JVMInformation", "jdk.SystemProcess"
    };

    private Profile() {}

    /** Returns what writes the file. */
    static Runnable start(Path folder) throws IOException, ParseException {
        Files.createDirectories(folder);
        // A trial's workers can share the folder, and in containers a process id too.
        Path file = folder.resolve("java-" + System.nanoTime() + ".jfr");
        Recording recording = new Recording(Configuration.getConfiguration("profile"));
        for (String event : PRIVATE_EVENTS) {
            recording.disable(event);
        }
        recording.start();
        return () -> {
            try (recording) {
                recording.dump(file);
            } catch (IOException error) {
                throw new UncheckedIOException(error);
            }
        };
    }
}
