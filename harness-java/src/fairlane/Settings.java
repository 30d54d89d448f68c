package fairlane;

import java.lang.reflect.Method;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.apache.kafka.clients.consumer.ConsumerConfig;
import org.apache.kafka.clients.producer.ProducerConfig;
import org.apache.kafka.common.config.AbstractConfig;
import org.apache.kafka.common.config.types.Password;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/** The settings as given to the library, and as it understands them. */
record Settings(Map<String, Object> given, Map<String, String> effective) {
    static Settings ofProducer(Map<String, String> settings) {
        Map<String, Object> given =
                checked(settings, ProducerConfig.configNames(), "serializer", ByteArraySerializer.class);
        ProducerConfig config = new ProducerConfig(given);
        Map<String, String> effective = inForce(config);
        effective.put(ProducerConfig.ENABLE_IDEMPOTENCE_CONFIG, text(isIdempotent(config)));
        return new Settings(given, effective);
    }

    /** 3.0.0 and 3.1.0 show a default of true, but the producer asks this method, which ignores it (KAFKA-13598). */
    private static Object isIdempotent(ProducerConfig config) {
        try {
            Method asked = ProducerConfig.class.getDeclaredMethod("idempotenceEnabled");
            asked.setAccessible(true);
            return asked.invoke(config);
        } catch (NoSuchMethodException absent) {
            return config.getBoolean(ProducerConfig.ENABLE_IDEMPOTENCE_CONFIG);
        } catch (ReflectiveOperationException error) {
            throw new HarnessException("cannot tell whether the producer is idempotent: " + error);
        }
    }

    static Settings ofConsumer(Map<String, String> settings) {
        Map<String, Object> given =
                checked(settings, ConsumerConfig.configNames(), "deserializer", ByteArrayDeserializer.class);
        return new Settings(given, inForce(new ConsumerConfig(given)));
    }

    private static Map<String, Object> checked(
            Map<String, String> settings, Set<String> known, String codecName, Class<?> codec) {
        // The library would only log a name that it does not know.
        Job.refuseUnknown("setting", settings.keySet(), known);
        Map<String, Object> given = new HashMap<>(settings);
        given.putIfAbsent("key." + codecName, codec);
        given.putIfAbsent("value." + codecName, codec);
        return given;
    }

    private static Map<String, String> inForce(AbstractConfig config) {
        Map<String, String> effective = new TreeMap<>();
        config.values().forEach((name, value) -> {
            if (value != null && !(value instanceof Password)) {
                effective.put(name, text(value));
            }
        });
        if (!config.originals().containsKey("client.id")) {
            effective.remove("client.id"); // each client makes up its own
        }
        return effective;
    }

    private static String text(Object value) {
        if (value instanceof List<?> items) {
            return items.stream().map(Settings::text).collect(Collectors.joining(","));
        }
        return value instanceof Class<?> type ? type.getName() : value.toString();
    }
}
