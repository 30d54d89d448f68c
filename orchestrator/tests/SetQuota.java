import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.common.quota.ClientQuotaAlteration;
import org.apache.kafka.common.quota.ClientQuotaEntity;

/** SetQuota BOOTSTRAP USER BYTES_A_SECOND: librdkafka's admin client has no call for it. */
public final class SetQuota {
    private SetQuota() {}

    public static void main(String[] arguments) throws Exception {
        try (Admin admin = Admin.create(Map.of("bootstrap.servers", arguments[0]))) {
            var user = new ClientQuotaEntity(Map.of(ClientQuotaEntity.USER, arguments[1]));
            var rate = new ClientQuotaAlteration.Op("producer_byte_rate", Double.valueOf(arguments[2]));
            admin.alterClientQuotas(List.of(new ClientQuotaAlteration(user, List.of(rate)))).all().get();
        }
    }
}
