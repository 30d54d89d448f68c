package fairlane;

import com.grack.nanojson.JsonParser;
import com.grack.nanojson.JsonWriter;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.time.Duration;
import java.util.Map;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.common.errors.TimeoutException;

/** Run once by the build: goes through a trial's start, to load its classes, and prints versions.json. */
public final class Rehearsal {
    private Rehearsal() {}

    public static void main(String[] arguments) throws Exception {
        System.setProperty("org.slf4j.simpleLogger.defaultLogLevel", "error");
        // A listener of its own, which never answers, stands in for the broker.
        try (ServerSocket silent = new ServerSocket(0, 0, InetAddress.getByName("127.0.0.1"))) {
            connect("127.0.0.1:" + silent.getLocalPort());
        }
        JsonParser.object().from("{}");
        new Pool(new byte[0][], new byte[0][]).sha256();
        new Latencies(new Window()).newWriter();
        System.out.println(JsonWriter.string(Map.of("kafka-clients", Jvm.versions().get("library"))));
    }

    private static void connect(String address) {
        Map<String, String> settings = Map.of("bootstrap.servers", address);
        KafkaProducer<byte[], byte[]> producer = new KafkaProducer<>(Settings.ofProducer(settings).given());
        try (KafkaConsumer<byte[], byte[]> consumer = new KafkaConsumer<>(Settings.ofConsumer(settings).given())) {
            consumer.partitionsFor("rehearsal", Duration.ofMillis(500));
        } catch (TimeoutException expected) {
            producer.close(Duration.ZERO);
        }
    }
}
