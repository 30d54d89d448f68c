package fairlane;

import com.grack.nanojson.JsonArray;
import com.grack.nanojson.JsonObject;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;

/** A JSON object from the orchestrator. A missing field is an error, where the parser would give a zero. */
record Message(JsonObject fields) {
    String type() {
        return text("type");
    }

    Set<String> names() {
        return fields.keySet();
    }

    boolean flag(String name) {
        return fields.has(name) && get(name, Boolean.class);
    }

    String text(String name) {
        return get(name, String.class);
    }

    Map<String, String> texts() {
        Map<String, String> texts = new HashMap<>();
        names().forEach(name -> texts.put(name, text(name)));
        return texts;
    }

    long integer(String name) {
        return get(name, Number.class).longValue();
    }

    long integer(String name, long ifMissing) {
        return fields.has(name) ? integer(name) : ifMissing;
    }

    double number(String name, double ifNull) {
        return fields.isNull(name) ? ifNull : get(name, Number.class).doubleValue();
    }

    Message object(String name) {
        return new Message(get(name, JsonObject.class));
    }

    JsonArray list(String name) {
        return get(name, JsonArray.class);
    }

    private <T> T get(String name, Class<T> type) {
        if (!type.isInstance(fields.get(name))) {
            throw new HarnessException("the field " + name + " is missing, or of the wrong type");
        }
        return type.cast(fields.get(name));
    }
}
