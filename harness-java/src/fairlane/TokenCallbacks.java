package fairlane;

import com.grack.nanojson.JsonParser;
import com.grack.nanojson.JsonParserException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import javax.security.auth.callback.Callback;
import javax.security.auth.callback.UnsupportedCallbackException;
import javax.security.auth.login.AppConfigurationEntry;
import org.apache.kafka.common.security.auth.AuthenticateCallbackHandler;
import org.apache.kafka.common.security.auth.SaslExtensions;
import org.apache.kafka.common.security.auth.SaslExtensionsCallback;
import org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule;
import org.apache.kafka.common.security.oauthbearer.OAuthBearerToken;
import org.apache.kafka.common.security.oauthbearer.OAuthBearerTokenCallback;

/** Gives OAUTHBEARER the token in the job's file, whenever the library asks for one. */
public final class TokenCallbacks implements AuthenticateCallbackHandler {
    private Path file;

    private record Token(String value, long lifetimeMs, String principalName, Set<String> scope, Long startTimeMs)
            implements OAuthBearerToken {}

    static Map<String, String> settings(String file) {
        String quoted = file.replace("\\", "\\\\").replace("\"", "\\\"");
        return Map.of(
                "sasl.jaas.config", OAuthBearerLoginModule.class.getName() + " required file=\"" + quoted + "\";",
                "sasl.login.callback.handler.class", TokenCallbacks.class.getName());
    }

    @Override
    public void configure(Map<String, ?> settings, String mechanism, List<AppConfigurationEntry> entries) {
        file = Path.of((String) entries.get(0).getOptions().get("file"));
    }

    @Override
    public void handle(Callback[] callbacks) throws IOException, UnsupportedCallbackException {
        Message token = read();
        for (Callback callback : callbacks) {
            if (callback instanceof OAuthBearerTokenCallback asked) {
                asked.token(new Token(
                        token.text("value"), token.integer("expires_ms"), token.text("principal"), Set.of(), null));
            } else if (callback instanceof SaslExtensionsCallback asked) {
                asked.extensions(new SaslExtensions(token.object("extensions").texts()));
            } else {
                throw new UnsupportedCallbackException(callback);
            }
        }
    }

    private Message read() throws IOException {
        try {
            return new Message(JsonParser.object().from(Files.readString(file)));
        } catch (JsonParserException error) {
            throw new IOException("the token's file holds no JSON object");
        }
    }

    @Override
    public void close() {}
}
