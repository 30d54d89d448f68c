package fairlane;

import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BooleanSupplier;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.header.Header;

/** One consumer. What runs once a record is in short methods that every order shares, and so stays compiled. */
final class ConsumerLoop implements Role.Loop {
    /** How late an order can be noticed. Waking the library would throw its compiled code away. */
    private static final long LONGEST_WAIT_NS = 50_000_000;
    private static final long AFTER_ERROR_NS = 10_000_000;

    private final BlockingQueue<Runnable> orders = new LinkedBlockingQueue<>();
    private final AtomicLong received = new AtomicLong();
    private final AtomicLong bytes = new AtomicLong();
    private final AtomicLong polls = new AtomicLong();
    private final Window.Tally tally = new Window.Tally();
    private final Job job;
    private final Application application;
    private final Job.Instance instance;
    private final Pool pool;
    private final Settings settings;
    /** Of records, or in a pipeline of commits. */
    private final Latencies.Writer latencies;
    private Client.Receiver client;
    private volatile boolean leaving;
    private volatile boolean stopping;
    private volatile boolean stopped;
    private volatile int assigned;

    ConsumerLoop(Job job, Job.Instance instance, Pool pool, Settings settings, Latencies.Writer latencies) {
        this.job = job;
        application = job.application();
        this.instance = instance;
        this.pool = pool;
        this.settings = settings;
        this.latencies = latencies;
    }

    @Override
    public Client connect() throws InterruptedException {
        if (job.nullClient()) {
            client = new NullClients.Consumer(settings, instance, pool);
        } else if (instance.group() == null) {
            client = new KafkaClients.Consumer(settings, instance);
        } else {
            client = new GroupMember(settings, instance, job);
        }
        return client;
    }

    @Override
    public void run() throws InterruptedException {
        while (!stopped) {
            orders.take().run();
        }
    }

    @Override
    public void leave() {
        leaving = true;
        order(() -> client.leave());
    }

    @Override
    public void stop() {
        stopping = true;
        order(() -> stopped = true);
    }

    @Override
    public boolean drained() {
        return stopped;
    }

    @Override
    public Window.Tally tally() {
        return tally;
    }

    long received() {
        return received.get();
    }

    long bytes() {
        return bytes.get();
    }

    long polls() {
        return polls.get();
    }

    int assigned() {
        return assigned;
    }

    int evictions() {
        return client == null ? 0 : client.evictions();
    }

    void order(Runnable work) {
        orders.add(work);
    }

    Map<TopicPartition, Long> shareOf(Message byTopic) {
        Map<TopicPartition, Long> share = new HashMap<>();
        for (TopicPartition partition : instance.partitions()) {
            share.put(partition, byTopic.object(partition.topic()).integer(String.valueOf(partition.partition())));
        }
        return share;
    }

    void join() {
        client.join();
        if (application.output() != null) {
            Pipeline pipeline = new Pipeline(application, instance, (GroupMember) client, latencies);
            keepReading(() -> takeAndForward(pipeline));
            if (leaving) {
                pipeline.finish();
            }
        } else if (application.audit()) {
            keepReading(this::takeAndTime);
        }
        while (orders.isEmpty()) {
            client.take(LONGEST_WAIT_NS);
            assigned = client.owned().size();
        }
    }

    void follow(Map<TopicPartition, Long> offsets) {
        keepOwned(offsets);
        client.release();
        client.assign(offsets);
        keepReading(this::takeAndTime);
    }

    private void keepReading(Runnable onePoll) {
        while (orders.isEmpty()) {
            try {
                onePoll.run();
            } catch (KafkaException error) {
                if (!application.audit()) {
                    throw error;
                }
                System.err.println(error);
                Clock.sleep(AFTER_ERROR_NS);
            }
        }
    }

    void read(Pass pass, Map<TopicPartition, Long> givenStarts, Map<TopicPartition, Long> ends) {
        keepOwned(ends);
        long expected = 0;
        Map<TopicPartition, Long> starts = new HashMap<>();
        for (Map.Entry<TopicPartition, Long> end : ends.entrySet()) {
            long start = givenStarts.getOrDefault(end.getKey(), 0L);
            expected += end.getValue() - start;
            starts.put(end.getKey(), start);
        }
        Digests digests = new Digests(ends.keySet());
        long receivedBefore = received();
        long bytesBefore = bytes();
        client.release();
        client.expect(expected);

        long deadlineNs = pass.start();
        client.assign(starts);
        while (received() - receivedBefore < expected && !stopping) {
            long leftNs = deadlineNs - System.nanoTime();
            if (leftNs <= 0) {
                break;
            }
            ConsumerRecords<byte[], byte[]> records = poll(Math.min(leftNs, LONGEST_WAIT_NS));
            if (application.hasWork() && !pass.digest()) {
                workOn(records, () -> stopping || System.nanoTime() >= deadlineNs);
            } else {
                count(records);
            }
            if (pass.digest()) {
                digests.add(records);
            }
        }
        long endNs = System.nanoTime();

        pass.finish(new Pass.Reading(
                endNs, received() - receivedBefore, bytes() - bytesBefore, client.position(), digests));
    }

    void rest(long waitNs, Barrier rested) {
        long deadlineNs = System.nanoTime() + waitNs;
        for (long leftNs = waitNs; leftNs > 0 && !stopping; leftNs = deadlineNs - System.nanoTime()) {
            client.idle(Math.min(leftNs, LONGEST_WAIT_NS));
        }
        client.release();
        rested.await();
    }

    private void keepOwned(Map<TopicPartition, Long> share) {
        if (client.owned() != null) {
            share.keySet().retainAll(client.owned());
        }
    }

    private void takeAndForward(Pipeline pipeline) {
        ConsumerRecords<byte[], byte[]> records = poll(pipeline.beforePoll(LONGEST_WAIT_NS));
        if (!pipeline.accepts(records)) {
            return;
        }
        for (ConsumerRecord<byte[], byte[]> record : records) {
            count(record);
            if (application.hasWork()) {
                application.work();
            }
            if (!pipeline.forward(record)) {
                return;
            }
        }
    }

    private void takeAndTime() {
        long waitNs = application.pollTimeoutNs() < 0 ? LONGEST_WAIT_NS : application.pollTimeoutNs();
        ConsumerRecords<byte[], byte[]> records = poll(waitNs);
        if (application.hasWork()) {
            workOn(records, () -> !orders.isEmpty() && !leaving);
            return;
        }
        if (job.stamp() != Stamp.NONE) {
            long nowNs = System.nanoTime();
            for (ConsumerRecord<byte[], byte[]> record : records) {
                time(record, nowNs);
            }
        }
        count(records);
    }

    private ConsumerRecords<byte[], byte[]> poll(long waitNs) {
        ConsumerRecords<byte[], byte[]> records = client.take(waitNs);
        if (!records.isEmpty()) {
            polls.setRelease(polls.getPlain() + 1);
        }
        if (!application.headers().isEmpty()) {
            records.forEach(this::readHeaders);
        }
        return records;
    }

    private void readHeaders(ConsumerRecord<byte[], byte[]> record) {
        int found = 0;
        for (Header header : record.headers()) {
            found += header.value() == null ? 0 : 1;
        }
        if (found < application.headers().size()) {
            throw new HarnessException("a record lacks some of its headers");
        }
    }

    private void workOn(ConsumerRecords<byte[], byte[]> records, BooleanSupplier isOver) {
        for (ConsumerRecord<byte[], byte[]> record : records) {
            if (isOver.getAsBoolean()) {
                return;
            }
            if (job.stamp() != Stamp.NONE) {
                time(record, System.nanoTime());
            }
            count(record);
            application.work();
        }
    }

    private void count(ConsumerRecord<byte[], byte[]> record) {
        bytes.setRelease(bytes.getPlain() + Pool.length(record.key()) + Pool.length(record.value()));
        received.setRelease(received.getPlain() + 1);
    }

    private void count(ConsumerRecords<byte[], byte[]> records) {
        long size = 0;
        for (ConsumerRecord<byte[], byte[]> record : records) {
            size += Pool.length(record.key()) + Pool.length(record.value());
        }
        bytes.setRelease(bytes.getPlain() + size);
        received.setRelease(received.getPlain() + records.count());
    }

    private void time(ConsumerRecord<byte[], byte[]> record, long nowNs) {
        byte[] stamp = job.stamp() == Stamp.PREFIX ? record.value() : headerStamp(record);
        if (Pool.length(stamp) < Stamp.SIZE) {
            throw new HarnessException("a record has no stamp");
        }
        if (application.audit()) {
            Audit.note("received", Stamp.record(stamp));
        }
        tally.add(latencies.record(Stamp.dueNs(stamp), nowNs), Stamp.sequence(stamp));
    }

    private static byte[] headerStamp(ConsumerRecord<byte[], byte[]> record) {
        Header header = record.headers().lastHeader(Stamp.HEADER_NAME);
        return header == null ? null : header.value();
    }
}
