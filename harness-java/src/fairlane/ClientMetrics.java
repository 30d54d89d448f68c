package fairlane;

import java.util.DoubleSummaryStatistics;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/** The library's client-wide metrics, combined over instances. They cover the warm-up too. */
final class ClientMetrics {
    private static final Set<String> GROUPS =
            Set.of("producer-metrics", "consumer-metrics", "consumer-fetch-manager-metrics");

    private ClientMetrics() {}

    static Map<String, Double> of(List<Client> clients) {
        Map<String, DoubleSummaryStatistics> readings = new TreeMap<>();
        for (Client client : clients) {
            client.metrics().forEach((name, metric) -> {
                if (GROUPS.contains(name.group())
                        && name.tags().keySet().equals(Set.of("client-id"))
                        && metric.metricValue() instanceof Number number
                        && Double.isFinite(number.doubleValue())) {
                    readings.computeIfAbsent(name.name(), key -> new DoubleSummaryStatistics())
                            .accept(number.doubleValue());
                }
            });
        }
        Map<String, Double> combined = new TreeMap<>();
        readings.forEach((name, values) -> combined.put(name, combine(name, values)));
        return combined;
    }

    private static double combine(String name, DoubleSummaryStatistics values) {
        return switch (name.substring(name.lastIndexOf('-') + 1)) {
            case "total", "rate", "count" -> values.getSum();
            case "max" -> values.getMax();
            case "min" -> values.getMin();
            default -> values.getAverage();
        };
    }
}
