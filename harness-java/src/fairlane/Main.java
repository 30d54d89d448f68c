package fairlane;

/** The harness for Apache Kafka's Java client. It speaks docs/harness-protocol.md. */
public final class Main {
    private Main() {}

    public static void main(String[] arguments) throws Exception {
        Wire wire = new Wire();
        Thread.setDefaultUncaughtExceptionHandler((thread, error) -> wire.fail(error));

        Job job = Job.parse(wire.read());
        Pool pool = Pool.load(job.pool(), job.application().headers().size());
        Runnable keepProfile = Boolean.getBoolean("fairlane.profile") ? Profile.start(job.scratch()) : () -> {};
        Role role = job.produces() ? new Producers(job, pool) : new Consumers(job, pool, wire);
        Session session = new Session(wire, role, pool.sha256(), keepProfile);
        session.start();
        while (true) {
            session.handle(wire.read());
        }
    }
}
