package fairlane;

import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.kafka.clients.producer.Callback;
import org.apache.kafka.common.errors.InterruptException;

/**
 * One producer. Only the outermost loops see a pace end, so that leaving them costs the short methods that
 * they call none of their compiled code.
 */
final class ProducerLoop implements Role.Loop {
    static final long NOT_PACED = Long.MAX_VALUE;

    private static final long RETRY_NS = 200_000;
    private static final long SETTLE_CHECK_NS = 500_000;
    private static final long ROOM_CHECK_NS = 10_000_000;

    final Paces paces = new Paces();
    final Deliveries deliveries;

    private final AtomicLong attempted = new AtomicLong();
    private final AtomicLong nextDueNs = new AtomicLong(NOT_PACED);
    private final Window.Tally tally = new Window.Tally();
    private final Job job;
    private final int index;
    private final Pool pool;
    private final int runLength;
    private final long mostOutstanding;
    private final Settings settings;
    private final Records records;
    private final Latencies.Writer delays;
    private final Latencies commits;
    private final Callback[] untimedReports;
    private Client.Sender client;
    private volatile boolean stopped;
    private volatile long settledNs;

    ProducerLoop(Job job, int index, Pool pool, Settings settings, Map<String, Latencies> histograms) {
        this.job = job;
        this.index = index;
        this.pool = pool;
        this.settings = settings;
        mostOutstanding = job.application().outstanding();
        runLength = mostOutstanding == 1 ? 1 : pool.runLength();
        records = new Records(job, job.instances().get(index), pool);
        deliveries = new Deliveries(histograms.get("ack").newWriter(), mostOutstanding > 1);
        delays = histograms.get("delay").newWriter();
        commits = histograms.get("commit");
        untimedReports = new Callback[pool.count()];
        Map<Integer, Callback> bySize = new HashMap<>();
        for (int entry = 0; entry < pool.count(); entry++) {
            untimedReports[entry] = bySize.computeIfAbsent(pool.size(entry), deliveries::untimed);
        }
    }

    @Override
    public Client connect() throws InterruptedException {
        Job.Instance instance = job.instances().get(index);
        Application.Transaction transaction = job.application().transaction();
        if (job.nullClient()) {
            client = new NullClients.Producer();
        } else if (transaction == null) {
            client = new KafkaClients.Producer(settings, instance);
        } else {
            Settings own = Settings.ofProducer(job.settingsOf(instance));
            client = new TransactionalSender(new Outbox(transaction, own, instance.topics(), commits.newWriter()));
        }
        return client;
    }

    @Override
    public void run() {
        paces.followOnThisThread();
        deliveries.offerOnThisThread();
        for (Paces.Pace pace = new Paces.Pace(0, 0, 0, false); !pace.last(); pace = paces.next()) {
            if (pace.count() > 0) {
                sendBurst(pace.count());
            } else if (pace.rate() == Paces.UNPACED) {
                sendUnpaced(Long.MAX_VALUE);
            } else if (pace.rate() > 0) {
                sendPaced(pace);
            } else {
                sleepUntil(Long.MAX_VALUE);
            }
        }
        stopped = true;
    }

    @Override
    public void stop() {
        paces.add(new Paces.Pace(System.nanoTime(), 0, 0, true));
    }

    @Override
    public boolean drained() {
        return stopped && isSettled();
    }

    @Override
    public Window.Tally tally() {
        return tally;
    }

    void schedule(Paces.Pace pace) {
        if (pace.count() > 0) {
            settledNs = 0;
        }
        paces.add(pace);
    }

    /** Can trail the delivery reports by one run of records. */
    long attempted() {
        return attempted.get();
    }

    long nextDueNs() {
        return nextDueNs.get();
    }

    /** When the last record of its latest burst was reported, or 0. */
    long settledNs() {
        return settledNs;
    }

    private boolean isSettled() {
        return attempted.get() == deliveries.reported();
    }

    private void sendBurst(long count) {
        int instances = job.instances().size();
        sendUnpaced(attempted.getPlain() + (count + instances - 1 - index) / instances);
        while (System.nanoTime() < paces.changeNs()) {
            if (isSettled()) {
                settledNs = System.nanoTime();
                sleepUntil(Long.MAX_VALUE);
            } else {
                Clock.sleep(SETTLE_CHECK_NS);
            }
        }
    }

    private void sendUnpaced(long end) {
        while (attempted.getPlain() < end && System.nanoTime() < paces.changeNs()) {
            sendRun(end);
        }
        client.restUntil(Long.MAX_VALUE);
    }

    /** The hot loop: one run, which ends early at the next record to be timed. */
    private void sendRun(long end) {
        long sequence = attempted.getPlain();
        long timed = sequence - sequence % Pool.TIMED_EVERY;
        long last = Math.min(Math.min(timed + Pool.TIMED_EVERY, sequence + runLength), end);
        for (; sequence < last; sequence++) {
            long dueNs = sequence == timed || job.stamp() != Stamp.NONE ? System.nanoTime() : 0;
            if (!offer(sequence, dueNs, sequence == timed)) {
                break;
            }
        }
        attempted.setRelease(sequence);
    }

    private void sendPaced(Paces.Pace pace) {
        for (long slot = index; ; slot += job.instances().size()) {
            long dueNs = pace.atNs() + (long) Math.min(slot * 1e9 / pace.rate(), Long.MAX_VALUE / 2);
            nextDueNs.setRelease(dueNs);
            client.restUntil(dueNs);
            long nowNs = sleepUntil(dueNs);
            if (nowNs >= paces.changeNs() || !sendDue(dueNs, nowNs)) {
                break;
            }
        }
        nextDueNs.set(NOT_PACED);
        client.restUntil(Long.MAX_VALUE);
    }

    private boolean sendDue(long dueNs, long nowNs) {
        long sequence = attempted.getPlain();
        if (!offer(sequence, dueNs, true)) {
            return false;
        }
        tally.add(delays.record(dueNs, nowNs), sequence);
        attempted.setRelease(sequence + 1);
        return true;
    }

    /** Waits for room in the buffer. Returns false if the pace ended first. */
    private boolean offer(long sequence, long dueNs, boolean timed) {
        if (mostOutstanding > 0 && !awaitRoom(sequence)) {
            return false;
        }
        int entry = records.entry(sequence);
        Callback report = timed ? deliveries.timed(pool.size(entry), dueNs) : untimedReports[entry];
        if (timed && job.application().audit()) {
            report = deliveries.audited(report, Stamp.record(job.instances().get(index).id(), sequence));
        }
        while (true) {
            try {
                Future<?> sent = client.send(records.make(entry, sequence, dueNs), report);
                if (!deliveries.wasTurnedAway()) {
                    if (mostOutstanding == 1) {
                        awaitAnswer(sent, sequence);
                    }
                    return true;
                }
            } catch (InterruptException overdue) {
                Thread.interrupted();
            }
            if (System.nanoTime() >= paces.changeNs()) {
                return false;
            }
            Clock.sleep(RETRY_NS); // max.block.ms can be 0
        }
    }

    /** Returns false if the pace ended first. */
    private boolean awaitRoom(long sequence) {
        while (sequence - deliveries.reported() >= mostOutstanding) {
            attempted.setRelease(sequence);
            if (System.nanoTime() >= paces.changeNs()) {
                return false;
            }
            deliveries.awaitReports(sequence - mostOutstanding + 1, ROOM_CHECK_NS);
        }
        return true;
    }

    private void awaitAnswer(Future<?> sent, long sequence) {
        attempted.setRelease(sequence + 1);
        try {
            sent.get();
        } catch (ExecutionException | InterruptedException failedOrOverdue) {
            // Either way the record's callback counts it.
        }
    }

    /** Ends early when the pace does. Returns the time. */
    private long sleepUntil(long dueNs) {
        while (true) {
            long nowNs = System.nanoTime();
            long waitNs = Math.min(dueNs, paces.changeNs()) - nowNs;
            if (waitNs <= 0) {
                return nowNs;
            }
            Clock.sleep(waitNs);
        }
    }
}
