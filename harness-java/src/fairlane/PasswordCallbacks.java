package fairlane;

import java.util.List;
import java.util.Map;
import javax.security.auth.callback.Callback;
import javax.security.auth.callback.NameCallback;
import javax.security.auth.callback.PasswordCallback;
import javax.security.auth.callback.UnsupportedCallbackException;
import javax.security.auth.login.AppConfigurationEntry;
import org.apache.kafka.common.security.auth.AuthenticateCallbackHandler;

/**
 * Gives PLAIN and SCRAM the login of sasl.jaas.config. Before 3.9.1 Kafka's own handler calls Subject.getSubject,
 * which throws from JDK 23 on (KAFKA-17078), and from JDK 24 on no flag allows it.
 */
public final class PasswordCallbacks implements AuthenticateCallbackHandler {
    private Map<String, ?> login;

    @Override
    public void configure(Map<String, ?> settings, String mechanism, List<AppConfigurationEntry> entries) {
        login = entries.get(0).getOptions();
    }

    @Override
    public void handle(Callback[] callbacks) throws UnsupportedCallbackException {
        for (Callback callback : callbacks) {
            if (callback instanceof NameCallback name) {
                name.setName((String) login.get("username"));
            } else if (callback instanceof PasswordCallback password) {
                password.setPassword(((String) login.get("password")).toCharArray());
            } else {
                throw new UnsupportedCallbackException(callback);
            }
        }
    }

    @Override
    public void close() {}
}
