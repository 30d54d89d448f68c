package fairlane;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Function;

/** What both roles share: hello, ticks, the window and stop. */
final class Session {
    private static final long TICK_NS = 100_000_000;
    private static final int TICKS_A_SECOND = 10;
    private static final long DRAIN_CHECK_NS = 2_000_000;

    private final Wire wire;
    private final Role role;
    private final String poolSha256;
    private final Runnable keepProfile;
    private final List<Client> clients = new CopyOnWriteArrayList<>();
    private final Map<String, String> versions = Jvm.versions();
    private final long beganNs = System.nanoTime();
    private final List<Thread> threads = new CopyOnWriteArrayList<>();
    private final boolean staysAfterDone;
    private volatile boolean isOver;

    Session(Wire wire, Role role, String poolSha256, Runnable keepProfile, boolean staysAfterDone) {
        this.staysAfterDone = staysAfterDone;
        this.wire = wire;
        this.role = role;
        this.poolSha256 = poolSha256;
        this.keepProfile = keepProfile;
    }

    void start() {
        Barrier connected = new Barrier(role.loops().size(), this::hello);
        for (int index = 0; index < role.loops().size(); index++) {
            Role.Loop loop = role.loops().get(index);
            spawn("instance-" + index, () -> run(loop, connected));
        }
    }

    void handle(Message message) {
        switch (message.type()) {
            case "measure" -> role.window().set(message.integer("start_ns"), message.integer("end_ns"));
            case "tally" -> report("tallied", windowsSoFar());
            case "stop" -> {
                long deadlineNs = message.integer("deadline_ns");
                if (message.flag("leave")) {
                    role.loops().forEach(Role.Loop::leave);
                }
                role.loops().forEach(Role.Loop::stop);
                spawn("fl-stop", () -> finish(deadlineNs));
            }
            default -> role.handle(message);
        }
    }

    void close() throws InterruptedException {
        for (Thread thread : threads) {
            thread.join();
        }
        clients.forEach(Client::close);
    }

    private void spawn(String name, Runnable work) {
        Thread thread = new Thread(work, name);
        threads.add(thread);
        thread.start();
    }

    private void run(Role.Loop loop, Barrier connected) {
        try {
            clients.add(loop.connect());
            connected.await();
            loop.run();
        } catch (InterruptedException error) {
            wire.fail(error);
        }
    }

    private void hello() {
        double startupMs = (System.nanoTime() - beganNs) / 1e6;
        wire.send("hello", Map.of(
                "protocol", Job.PROTOCOL,
                "versions", versions,
                "loaded_from", Jvm.libraryJar(),
                "effective", role.effective(),
                "pool_sha256", poolSha256,
                "startup_ms", startupMs,
                "at_ns", System.nanoTime()));
        spawn("fl-ticker", this::tick);
    }

    private void tick() {
        long dueNs = System.nanoTime();
        for (long number = 1; !isOver; number++) {
            dueNs = Math.max(dueNs + TICK_NS, System.nanoTime());
            while (System.nanoTime() < dueNs) {
                Clock.sleep(dueNs - System.nanoTime());
            }
            boolean wholeSecond = number % TICKS_A_SECOND == 0;
            report("tick", wholeSecond ? Map.of("histograms", histograms(Latencies::takeRecent)) : Map.of());
            role.watch();
        }
    }

    private void finish(long deadlineNs) {
        while (!role.loops().stream().allMatch(Role.Loop::drained) && System.nanoTime() < deadlineNs) {
            Clock.sleep(DRAIN_CHECK_NS);
        }
        keepProfile.run();
        Map<String, Object> done = new HashMap<>(role.outcome());
        done.put("metrics", ClientMetrics.of(clients));
        done.putAll(windowsSoFar());
        report("done", done);
        isOver = true;
        if (!staysAfterDone) {
            System.exit(0);
        }
    }

    private Map<String, Object> windowsSoFar() {
        List<Window.Tally> tallies = role.loops().stream().map(Role.Loop::tally).toList();
        return Map.of(
                "histograms", histograms(Latencies::ofWindow),
                "window", Map.of(
                        "count", tallies.stream().mapToLong(Window.Tally::count).sum(),
                        "sequence_sum", tallies.stream().mapToLong(Window.Tally::sequenceSum).sum()),
                "windows", tallies.stream()
                        .map(tally -> Map.of("count", tally.count(), "sequence_sum", tally.sequenceSum()))
                        .toList());
    }

    /** One at a time, so that counts leave in the order in which they were read. */
    private synchronized void report(String type, Map<String, Object> fields) {
        Map<String, Object> message = new HashMap<>(fields);
        message.putAll(role.counts());
        message.put("audit", Audit.takeRanges());
        message.put("at_ns", System.nanoTime());
        message.put("gc_ns", Jvm.gcPausesNs());
        wire.send(type, message);
    }

    private Map<String, Object> histograms(Function<Latencies, Object> read) {
        Map<String, Object> histograms = new HashMap<>();
        role.histograms().forEach((name, latencies) -> histograms.put(name, read.apply(latencies)));
        return histograms;
    }
}
