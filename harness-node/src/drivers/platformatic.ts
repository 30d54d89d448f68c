import { setTimeout as sleep } from "node:timers/promises";
import * as kafka from "@platformatic/kafka";
import { Batcher, BATCHING } from "../batcher.ts";
import { type Commits, tolerate } from "../commits.ts";
import type { Deliveries } from "../deliveries.ts";
import { ANY_PARTITION, type Consumer, type Producer, type Transactions } from "../driver.ts";
import { lastOfEach, type Place, placesOf, type Position, type Source } from "../records.ts";
import { FetchGate } from "../fetch-gate.ts";
import { type Instance, type Job, requireKnown, tokenOf, transactionalIdOf } from "../job.ts";
import type { Reading } from "../reading.ts";
import { Seat } from "../seat.ts";
import { connectionOf, typedSettings, withInFlightAs } from "../settings.ts";
import { STAMP_HEADER } from "../stamp.ts";

export const PACKAGE = "@platformatic/kafka";
export const versions = { library: String(kafka.clientSoftwareVersion) };

// The settings that it takes. Only those that a job names are passed on, and the client tells the others.
const CLIENT = {
  connectTimeout: 0,
  requestTimeout: 30000,
  timeout: 0,
  retries: 0,
  retryDelay: 0,
  metadataMaxAge: 0,
};
const PER_SEND = { acks: 1, compression: "none", partitioner: "default" };
const PRODUCER = { ...CLIENT, ...BATCHING, ...PER_SEND, idempotent: false, maxInflights: 5 };
const CONSUMER = {
  ...CLIENT,
  minBytes: 0,
  maxBytes: 0,
  maxBytesPerPartition: 0,
  maxWaitTime: 0,
  isolationLevel: 0,
  highWaterMark: 0,
  groupProtocol: "classic",
  groupInstanceId: "",
  protocols: "roundrobin",
  sessionTimeout: 0,
  rebalanceTimeout: 0,
  heartbeatInterval: 0,
  autocommit: true,
};
const AFTER_ERROR_MS = 100;
const STAMP_KEY = Buffer.from(STAMP_HEADER);

type Fetched = kafka.Message<Buffer, Buffer, Buffer, Buffer>;
type Stream = kafka.MessagesStream<Buffer, Buffer, Buffer, Buffer>;
type Options = Record<string, unknown>;

function optionsOf(job: Job, settings: Options): kafka.BaseOptions {
  const { brokers, tls, sasl } = connectionOf(job.settings);
  const named = Object.entries(settings).filter(([name]) => name in job.settings && name !== "partitioner");
  const token = { token: () => tokenOf(job).value, oauthBearerExtensions: () => tokenOf(job).extensions };
  const login = (job.token_file ? { mechanism: "OAUTHBEARER", ...token } : sasl) as kafka.BaseOptions["sasl"];
  return { ...Object.fromEntries(named), clientId: "fairlane", bootstrapBrokers: brokers, tls, sasl: login };
}

/** The client's own record of its options, over what the harness holds. */
function inForce(client: object, settings: Options): Options {
  const key = Object.getOwnPropertySymbols(client).find((each) =>
    each.description?.endsWith(".base.options"),
  );
  const options = Reflect.get(client, key!) as Options;
  return Object.fromEntries(Object.entries(settings).map(([name, value]) => [name, options[name] ?? value]));
}

export async function openProducer(job: Job, instance: Instance, deliveries: Deliveries): Promise<Producer> {
  const settings = typedSettings(withInFlightAs("maxInflights", job.settings), PRODUCER);
  requireKnown("partitioner", [settings.partitioner], ["default", "compatibility"]);
  const { idempotent, maxInflights } = settings;
  const producer = new kafka.Producer<Buffer, Buffer, Buffer, Buffer>({
    ...optionsOf(job, settings),
    maxInflights,
    // It has one timeout, for a transaction too.
    ...(job.transaction && {
      transactionalId: transactionalIdOf(job, instance),
      timeout: job.transaction.timeout_ms,
    }),
  });
  let open: Awaited<ReturnType<typeof producer.beginTransaction>> | undefined;
  const transactions: Transactions = {
    begin: async () => (open = await producer.beginTransaction()),
    async addOffsets(member, records) {
      await open!.addConsumer((member as Member).handle);
      // One at a time, since it merges calls that overlap into the first.
      for (const { record } of records) await open!.addOffset(record as Fetched);
    },
    commit: () => open!.commit(),
    abort: () => open!.abort(),
  };
  await producer.metadata({ topics: Object.keys(instance.topics) });
  if (idempotent && !job.transaction) await producer.initIdempotentProducer({});
  const acks = idempotent ? kafka.ProduceAcks.ALL : settings.acks; // the constructor's is ignored
  const ofKeys = settings.partitioner === "compatibility" ? kafka.compatibilityPartitioner : undefined;
  return new Batcher(
    {
      settings,
      inFlight: maxInflights,
      partitions: placesOf(instance.topics).length,
      messageOf: ({ topic, partition }, { key, value, headers }) => ({
        topic,
        partition: partition === ANY_PARTITION ? undefined : partition,
        key: key ?? undefined,
        value,
        headers: headers && new Map(headers.map(([name, bytes]) => [Buffer.from(name), bytes])),
      }),
      // That partitioner would put every record without a key into partition 0.
      send: (messages) => (open ?? producer).send({ messages, acks, partitioner: messages[0].key && ofKeys }),
      transactions: job.transaction && transactions,
      close: () => producer.close(),
      wasStored: ({ topic, partition }, error) =>
        (error as { produced?: kafka.ProduceResult }).produced?.offsets?.some(
          (each) => each.topic === topic && each.partition === partition,
        ) ?? false,
    },
    deliveries,
    inForce(producer, settings),
  );
}

class Member implements Consumer {
  readonly effective: Options;
  readonly seat = new Seat();
  readonly #job: Job;
  readonly #topics: string[];
  readonly handle: kafka.Consumer<Buffer, Buffer, Buffer, Buffer>;
  readonly #gate = new FetchGate();
  readonly #source: Source<Fetched>;
  #stream: Stream | undefined;
  #rewinds = 0;
  #isLeaving = false;
  #pulling = Promise.resolve();

  constructor(job: Job, instance: Instance) {
    const settings = typedSettings(job.settings, CONSUMER, ["autocommit"]);
    this.#job = job;
    this.#topics = Object.keys(instance.topics);
    this.handle = new kafka.Consumer({
      ...optionsOf(job, settings),
      ...(job.settings.protocols && { protocols: [{ name: settings.protocols, version: 1 }] }),
      groupId: instance.group ?? `${job.settings.groupId}-${instance.id}`,
      ...(instance.group ? {} : { groupProtocol: "classic", partitionAssigner: assigningItself(instance) }),
    });
    this.handle.on("error", (error) => tolerate(job, error));
    this.handle.on("consumer:group:join", ({ memberId }) => {
      this.seat.joinedAs(memberId);
      this.seat.revocations++;
    });
    this.#holdFetches();
    const effective = (this.effective = inForce(this.handle, settings));
    effective.protocols = settings.protocols;
    effective.maxBytesPerPartition ||= effective.maxBytes;
    this.#source = {
      placeOf: (record) => record,
      stampOf: ({ headers }) => headers.entries().find(([name]) => name.equals(STAMP_KEY))?.[1],
      headerCountOf: ({ headers }) => headers.size,
      headersOf: ({ headers }) =>
        headers.size > 0 ? Array.from(headers, ([name, value]) => [String(name), value]) : undefined,
      commit: (poll) =>
        this.#commit(lastOfEach(poll)).catch((error: kafka.GenericError) =>
          this.seat.survive(error, error.findBy?.<kafka.ProtocolError>("needsRejoin", true)?.apiId as string),
        ),
    };
  }

  /** A record's own `commit` waits a rebalance out. The consumer's is one request a poll, as elsewhere. */
  #commit(records: Fetched[]): Promise<unknown> {
    if (this.#job.audit) return Promise.all(records.map(async (record) => record.commit()));
    const offsets = records.map(({ topic, partition, offset, leaderEpoch }) => ({
      topic,
      partition,
      offset: offset + 1n,
      leaderEpoch: leaderEpoch ?? -1,
    }));
    return this.handle.commit({ offsets });
  }

  async connect(): Promise<void> {
    await this.handle.metadata({ topics: this.#topics });
  }

  async join(): Promise<void> {
    const stream = (this.#stream = await this.#open({ mode: "manual", offsets: [] }));
    await new Promise((resolve) => stream.once("offsets", () => resolve(undefined)));
  }

  owned(): Place[] {
    return placesOf(
      Object.fromEntries(this.handle.assignments?.map((each) => [each.topic, each.partitions]) ?? []),
    );
  }

  /** A new stream for each pass would connect and look up offsets, so one is moved. */
  read(starts: Position[], reading: Reading): Promise<void> {
    this.#dropBuffered();
    for (const { topic, partition, offset } of starts) {
      this.#stream?.offsetsToFetch.set(`${topic}:${partition}`, BigInt(offset));
    }
    reading.begin();
    if (this.#job.audit) void this.#keepOpen(reading, this.#resuming(starts));
    return Promise.resolve(this.#gate.open(reading));
  }

  subscribe(reading: Reading): Promise<void> {
    this.#gate.open(reading);
    return this.#keepOpen(reading, async () => (this.#stream = await this.#open({ mode: "committed" })));
  }

  /** A new stream would cause a rebalance, so this one is moved. */
  async rewind(): Promise<void> {
    const topics = this.handle.assignments ?? [];
    const commits = topics.length > 0 ? await this.handle.listCommittedOffsets({ topics }) : undefined;
    this.#rewinds++;
    this.#dropBuffered();
    for (const { topic, partition } of this.owned()) {
      const offset = commits?.get(topic)?.[partition] ?? -1n;
      if (offset >= 0n) this.#stream?.offsetsToFetch.set(`${topic}:${partition}`, offset);
    }
  }

  async leave(commits: Commits): Promise<void> {
    this.#isLeaving = true;
    await this.#pulling;
    await commits.settled();
    await this.#stream?.close();
    await this.handle.close();
  }

  /** Without commits, the application remembers how far it has read. */
  #resuming(starts: Position[]): () => Promise<Stream> {
    const next = new Map<string, kafka.TopicWithPartitionAndOffset>();
    const note = ({ topic, partition }: Place, offset: bigint): void =>
      void next.set(`${topic}:${partition}`, { topic, partition, offset });
    for (const start of starts) note(start, BigInt(start.offset));
    return async () => {
      const alive = this.#stream?.destroyed ? undefined : this.#stream;
      this.#stream = alive ?? (await this.#open({ mode: "manual", offsets: [...next.values()] }));
      return this.#stream.on("data", (record) => note(record, record.offset + 1n));
    };
  }

  async #open(from: Pick<kafka.StreamOptions, "mode" | "offsets">): Promise<Stream> {
    const stream = await this.handle.consume({ topics: this.#topics, ...from });
    stream.on("error", (error) => tolerate(this.#job, error));
    const { work_ns, sleep_ns, commit } = this.#job;
    if (work_ns || sleep_ns || commit !== "none" || this.#job.output) this.#pull(stream);
    else this.#flow(stream);
    return stream;
  }

  /** An error ends a stream, so the application opens another. */
  async #keepOpen(reading: Reading, open: () => Promise<Stream>): Promise<void> {
    while (!reading.isOver && !this.#isLeaving) {
      try {
        const stream = await open();
        await new Promise((resolve) => stream.once("close", () => resolve(undefined)));
      } catch (error) {
        tolerate(this.#job, error);
      }
      await sleep(AFTER_ERROR_MS);
    }
  }

  release(): Promise<void> {
    this.#dropBuffered();
    return this.#gate.answered();
  }

  close(): Promise<void> {
    this.#gate.letThrough();
    return this.handle.close(true);
  }

  #dropBuffered(): void {
    while (this.#stream?.readableLength) this.#stream.read();
  }

  /** A fetch from an earlier position gets an empty answer, after which the stream asks again. */
  #holdFetches(): void {
    const fetchNow = this.handle.fetch.bind(this.handle);
    type Options = Parameters<typeof fetchNow>[0];
    const fetch = async (options: Options): Promise<unknown> => {
      const [reading, rewinds] = [this.#gate.reading, this.#rewinds];
      const answer = await (reading ? this.#gate.track(fetchNow(options)) : this.#gate.opened);
      return reading && !reading.isOver && rewinds === this.#rewinds ? answer : { responses: [] };
    };
    Object.assign(this.handle, {
      fetch: (options: Options, callback: (error: unknown, answer?: unknown) => void) =>
        // Outside the promise's job, where a stream would buffer a whole fetch before it hands a record over.
        fetch(options).then((answer) => process.nextTick(callback, null, answer), callback),
    });
  }

  /** By `data` events, its fastest way, where the application never waits. */
  #flow(stream: Stream): void {
    let poll: Fetched[] = [];
    const hand = (): void => {
      void this.#gate.reading?.take(poll, this.#source);
      poll = [];
    };
    const pollSize = this.#job.options.poll_batch;
    stream.on("data", (record) => {
      if (poll.push(record) === pollSize) hand();
      else if (poll.length === 1) queueMicrotask(hand);
    });
  }

  /** As `for await` does, so that the stream stops fetching while the application is behind. */
  #pull(stream: Stream): void {
    let isBusy = false;
    const drain = async (): Promise<void> => {
      isBusy = true;
      for (let record: Fetched | null; !this.#isLeaving && (record = stream.read() as Fetched | null);) {
        const [poll, reading] = [[record], this.#gate.reading];
        while (poll.length < (reading?.pollSize ?? 0) && stream.readableLength > 0)
          poll.push(stream.read() as Fetched);
        await reading?.take(poll, this.#source);
      }
      isBusy = false;
    };
    stream.on("readable", () => void (isBusy || (this.#pulling = drain())));
  }
}

/** Its streams read only in a group, so an instance is the one member of its own. */
function assigningItself({ topics }: Instance): kafka.GroupPartitionsAssigner {
  const assignments = new Map(
    Object.entries(topics).map(([topic, partitions]) => [topic, { topic, partitions }]),
  );
  return (memberId) => [{ memberId, assignments }];
}

export async function openConsumer(job: Job, instance: Instance): Promise<Consumer> {
  const member = new Member(job, instance);
  await member.connect();
  if (!instance.group) await member.join();
  return member;
}
