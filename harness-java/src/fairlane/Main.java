package fairlane;

import java.util.Map;

/** The harness for Apache Kafka's Java client. It speaks docs/harness-protocol.md. */
public final class Main {
    private Main() {}

    public static void main(String[] arguments) throws Exception {
        Wire wire = new Wire();
        Thread.setDefaultUncaughtExceptionHandler((thread, error) -> wire.fail(error));

        while (true) {
            serve(wire, Job.parse(wire.read()));
            System.gc(); // the next job must not pay for this one's garbage
            wire.reopen();
            wire.send("idle", Map.of());
        }
    }

    /** Returns after {@code reset}, when nothing of the job is left. */
    private static void serve(Wire wire, Job job) throws Exception {
        Pool pool = Pool.load(job.pool(), job.application().headers().size());
        Runnable keepProfile = Boolean.getBoolean("fairlane.profile") ? Profile.start(job.scratch()) : () -> {};
        Role role = job.produces() ? new Producers(job, pool) : new Consumers(job, pool, wire);
        Session session = new Session(wire, role, pool.sha256(), keepProfile, job.reuse());
        session.start();
        for (Message message = wire.read(); !message.type().equals("reset"); message = wire.read()) {
            session.handle(message);
        }
        session.close();
    }
}
