package fairlane;

import com.grack.nanojson.JsonObject;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.TopicPartition;

/** The job message, checked. */
record Job(
        boolean produces,
        Path pool,
        Map<String, String> settings,
        List<Instance> instances,
        boolean roundRobin,
        Stamp stamp,
        Commit commit,
        Path scratch,
        boolean nullClient,
        boolean reuse,
        Application application) {

    static final int PROTOCOL = 1;

    private static final List<String> FIELDS = List.of(
            "type", "protocol", "role", "pool", "settings", "options", "instances", "partitioner", "stamp",
            "commit", "scratch", "null_client", "outstanding", "work_ns", "sleep_ns", "headers", "audit", "reuse",
            "token_file", "transaction", "output");

    enum Commit {
        NONE,
        SYNC,
        ASYNC
    }

    /** The group is null for a consumer that assigns its own partitions. */
    record Instance(int id, long first, List<TopicPartition> partitions, String group) {
        List<String> topics() {
            return partitions.stream().map(TopicPartition::topic).distinct().toList();
        }
    }

    Map<String, String> settingsOf(Instance instance) {
        Map<String, String> own = new HashMap<>(settings);
        if (instance.group() != null) {
            own.put("group.id", instance.group());
        }
        if (produces && application.transaction() != null) {
            own.putAll(application.transaction().settingsOf(instance));
        }
        return own;
    }

    static Job parse(Message job) {
        if (!job.type().equals("job")) {
            throw new HarnessException("the first message must be a job, not " + job.type());
        }
        if (job.integer("protocol") != PROTOCOL) {
            throw new HarnessException("this harness speaks protocol " + PROTOCOL + ", not " + job.integer("protocol"));
        }
        refuseUnknown("job field", job.names(), FIELDS);
        refuseUnknown("option", job.object("options").names(), List.of("poll_timeout"));
        return new Job(
                choice(job, "role", "produce", "consume") == 0,
                Path.of(job.text("pool")),
                settings(job, job),
                instances(job),
                choice(job, "partitioner", "round-robin", "library") == 0,
                Stamp.values()[choice(job, "stamp", "none", "prefix", "header")],
                job.names().contains("commit") ? Commit.values()[1 + choice(job, "commit", "sync", "async")] : Commit.NONE,
                Path.of(job.text("scratch")),
                job.flag("null_client"),
                job.flag("reuse"),
                Application.parse(job));
    }

    static void refuseUnknown(String what, Collection<String> names, Collection<String> known) {
        for (String name : names) {
            if (!known.contains(name)) {
                throw new HarnessException("unknown " + what + " " + name);
            }
        }
    }

    private static int choice(Message job, String field, String... known) {
        refuseUnknown(field, List.of(job.text(field)), List.of(known));
        return List.of(known).indexOf(job.text(field));
    }

    /** Those of the job itself, or of its output, with the job's login. */
    static Map<String, String> settings(Message job, Message owner) {
        Map<String, String> settings = owner.object("settings").texts();
        if (job.names().contains("token_file")) {
            settings.putAll(TokenCallbacks.settings(job.text("token_file")));
        } else if (settings.containsKey("sasl.jaas.config")) {
            settings.put("sasl.client.callback.handler.class", PasswordCallbacks.class.getName());
        }
        return settings;
    }

    private static List<Instance> instances(Message job) {
        List<Instance> instances = new ArrayList<>();
        for (Object each : job.list("instances")) {
            Message instance = new Message((JsonObject) each);
            Message topics = instance.object("topics");
            List<TopicPartition> partitions = new ArrayList<>();
            for (String topic : topics.names()) {
                for (Object number : topics.list(topic)) {
                    partitions.add(new TopicPartition(topic, ((Number) number).intValue()));
                }
            }
            String group = instance.names().contains("group") ? instance.text("group") : null;
            instances.add(new Instance((int) instance.integer("id"), instance.integer("first"), partitions, group));
        }
        if (instances.isEmpty()) {
            throw new HarnessException("the job has no instances");
        }
        return instances;
    }
}
