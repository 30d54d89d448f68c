package fairlane;

import com.grack.nanojson.JsonParser;
import com.grack.nanojson.JsonWriter;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.common.errors.TimeoutException;
import org.xerial.snappy.OSInfo;

/** Run once, in the build folder: loads the classes that a trial starts with, and prints versions.json. */
public final class Rehearsal {
    private Rehearsal() {}

    public static void main(String[] arguments) throws Exception {
        System.setProperty("org.slf4j.simpleLogger.defaultLogLevel", "error");
        // A listener of its own, which never answers, stands in for the broker.
        try (ServerSocket silent = new ServerSocket(0, 0, InetAddress.getByName("127.0.0.1"))) {
            connect("127.0.0.1:" + silent.getLocalPort());
        }
        // Left to themselves, these codecs unpack into the temporary folder, where a killed JVM leaves them.
        unpack("/net/jpountz/util/linux/" + System.getProperty("os.arch"), "liblz4-java.so");
        unpack("/org/xerial/snappy/native/" + OSInfo.getNativeLibFolderPathForCurrentOS(), "libsnappyjava.so");
        JsonParser.object().from("{}");
        new Pool(new byte[0][], new byte[0][], List.of()).sha256();
        new Latencies(new Window()).newWriter();
        System.out.println(JsonWriter.string(Map.of("kafka-clients", Jvm.versions().get("library"))));
        System.exit(0);
    }

    private static void unpack(String resourceFolder, String name) throws IOException {
        try (InputStream library = Rehearsal.class.getResourceAsStream(resourceFolder + "/" + name)) {
            if (library != null) {
                Files.copy(library, Files.createDirectories(Path.of("native")).resolve(name));
            }
        }
    }

    /** Both stay open, since closing would wait 30 s for the silent listener. */
    private static void connect(String address) {
        Map<String, String> settings = Map.of("bootstrap.servers", address);
        new KafkaProducer<byte[], byte[]>(Settings.ofProducer(settings).given());
        try {
            new KafkaConsumer<byte[], byte[]>(Settings.ofConsumer(settings).given())
                    .partitionsFor("rehearsal", Duration.ofMillis(500));
        } catch (TimeoutException expected) {
            // By now the classes are loaded.
        }
    }
}
