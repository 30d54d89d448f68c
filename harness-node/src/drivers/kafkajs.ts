import { createRequire } from "node:module";
import type { Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import kafkajs from "kafkajs";
import type * as Types from "kafkajs";
import { Batcher, BATCHING } from "../batcher.ts";
import type { Commits } from "../commits.ts";
import type { Deliveries } from "../deliveries.ts";
import { ANY_PARTITION, type Consumer, type Producer, type Transactions } from "../driver.ts";
import { type Place, placesOf, type Position, type Source } from "../records.ts";
import { FetchGate } from "../fetch-gate.ts";
import { type Instance, type Job, requireKnown, tokenOf, transactionalIdOf } from "../job.ts";
import type { Header } from "../pool.ts";
import type { Reading } from "../reading.ts";
import { Seat } from "../seat.ts";
import { connectionOf, typedSettings, withInFlightAs } from "../settings.ts";
import { STAMP_HEADER } from "../stamp.ts";
import { fail } from "../wire.ts";

export const PACKAGE = "kafkajs";
const require = createRequire(import.meta.url);
export const versions = { library: (require("kafkajs/package.json") as { version: string }).version };

// Its defaults, since a client cannot be asked. `noDelay` is set on the socket, through `socketFactory`.
const CLIENT = {
  connectionTimeout: 1000,
  requestTimeout: 30000,
  metadataMaxAge: 300000,
  "retry.retries": 5,
  "retry.initialRetryTime": 300,
  "retry.maxRetryTime": 30000,
  noDelay: false,
};
const PRODUCER = {
  ...CLIENT,
  ...BATCHING,
  acks: -1,
  timeout: 30000,
  compression: "none",
  idempotent: false,
  maxInFlightRequests: 5, // the harness's: kafkajs has no limit
};
const CONSUMER = {
  ...CLIENT,
  minBytes: 1,
  maxBytes: 10485760,
  maxBytesPerPartition: 1048576,
  maxWaitTimeInMs: 5000,
  readUncommitted: false,
  sessionTimeout: 30000,
  rebalanceTimeout: 60000,
  heartbeatInterval: 3000,
  autoCommit: true,
};
const CODECS: Record<string, Types.CompressionTypes> = {
  none: kafkajs.CompressionTypes.None,
  gzip: kafkajs.CompressionTypes.GZIP,
};
const HEARTBEAT_CHANCE_MS = 250;

function clientOf(job: Job, settings: typeof CLIENT): Types.Kafka {
  const { brokers, tls, sasl } = connectionOf(job.settings);
  const connect = (require("kafkajs/src/network/socketFactory") as () => Types.ISocketFactory)();
  return new kafkajs.Kafka({
    brokers,
    ssl: tls,
    sasl: job.token_file
      ? { mechanism: "oauthbearer", oauthBearerProvider: () => Promise.resolve(tokenOf(job)) }
      : sasl && ({ ...sasl, mechanism: sasl.mechanism.toLowerCase() } as Types.SASLOptions),
    connectionTimeout: settings.connectionTimeout,
    requestTimeout: settings.requestTimeout,
    retry: retryOf(settings),
    socketFactory: (options): Socket => connect(options).setNoDelay(settings.noDelay),
    logLevel: kafkajs.logLevel.WARN,
  });
}

function retryOf(settings: typeof CLIENT): Types.RetryOptions {
  return {
    retries: settings["retry.retries"],
    initialRetryTime: settings["retry.initialRetryTime"],
    maxRetryTime: settings["retry.maxRetryTime"],
  };
}

export async function openProducer(job: Job, instance: Instance, deliveries: Deliveries): Promise<Producer> {
  const settings = typedSettings(withInFlightAs("maxInFlightRequests", job.settings), PRODUCER);
  const { acks, timeout, idempotent, metadataMaxAge, maxInFlightRequests } = settings;
  requireKnown("compression", [settings.compression], Object.keys(CODECS));
  const createPartitioner = kafkajs.Partitioners.DefaultPartitioner;
  const producer = clientOf(job, settings).producer({
    idempotent,
    metadataMaxAge,
    maxInFlightRequests,
    createPartitioner,
    transactionalId: transactionalIdOf(job, instance),
    transactionTimeout: job.transaction?.timeout_ms,
  });
  let open: Types.Transaction | undefined;
  const transactions: Transactions = {
    begin: async () => (open = await producer.transaction()),
    addOffsets: (member, records) =>
      open!.sendOffsets({
        consumerGroupId: (member as Member).groupId,
        topics: [
          {
            topic: records[0].topic,
            partitions: records.map(({ partition, offset }) => ({ partition, offset: String(offset) })),
          },
        ],
      }),
    commit: () => open!.commit(),
    abort: () => open!.abort(),
  };
  await producer.connect();
  const [topics, compression] = [Object.keys(instance.topics), CODECS[settings.compression]];

  function byTopic(messages: (Types.Message & { topic: string })[]): Types.TopicMessages[] {
    if (topics.length === 1) return [{ topic: topics[0], messages }];
    return Array.from(
      Map.groupBy(messages, (each) => each.topic),
      ([topic, own]) => ({ topic, messages: own }),
    );
  }

  // It has no call for metadata, but a send of nothing asks for it.
  const nothing = { topicMessages: topics.map((topic) => ({ topic, messages: [] })) };
  if (!job.transaction) await producer.sendBatch(nothing);
  return new Batcher(
    {
      settings,
      inFlight: maxInFlightRequests,
      partitions: placesOf(instance.topics).length,
      messageOf: ({ topic, partition }, { key, value, headers }) => ({
        topic,
        partition: partition === ANY_PARTITION ? undefined : partition,
        key,
        value,
        headers: headers && Object.fromEntries(headers),
      }),
      send: (messages) =>
        (open ?? producer).sendBatch({ topicMessages: byTopic(messages), acks, timeout, compression }),
      transactions: job.transaction && transactions,
      close: () => producer.disconnect(),
    },
    deliveries,
    settings,
  );
}

// While paused, kafkajs sleeps for a whole maxWaitTimeInMs, which `resume` does not end. A service pays that
// once and a benchmark would in every pass, so its fetches are held here instead. It heartbeats after each.
interface ConsumerGroup {
  cluster: Types.Cluster;
  fetch: (this: ConsumerGroup, node: string) => Promise<unknown[]>;
}
const gates = new WeakMap<Types.Cluster, FetchGate>();
const consumerGroup = (require("kafkajs/src/consumer/consumerGroup") as { prototype: ConsumerGroup })
  .prototype;
const fetchNow = consumerGroup.fetch;
consumerGroup.fetch = async function (node) {
  const gate = gates.get(this.cluster)!;
  if (!gate.reading) await Promise.race([gate.opened, sleep(HEARTBEAT_CHANCE_MS)]);
  const reading = gate.reading;
  if (!reading) return [];
  reading.begin();
  const fetch = fetchNow.call(this, node);
  // To a node that leads none of its partitions it sends nothing, and sleeps.
  return leadsAny(this.cluster, node) ? gate.track(fetch) : fetch;
};

function leadsAny(cluster: Types.Cluster, node: string): boolean {
  const { targetTopics } = cluster as unknown as { targetTopics: Set<string> };
  return targetTopics
    .values()
    .some((topic) => cluster.findTopicPartitionMetadata(topic).some(({ leader }) => leader === Number(node)));
}

class Member implements Consumer {
  readonly effective: typeof CONSUMER;
  readonly seat = new Seat();
  readonly groupId: string;
  readonly #client: Types.Kafka;
  readonly #handle: Types.Consumer;
  readonly #gate = new FetchGate();
  readonly #next = new Map<string, Position>();
  #owned: Place[] = [];
  /** By a rewind, and not yet fetched. */
  #sought: Position[] = [];

  constructor(job: Job, instance: Instance) {
    const settings = (this.effective = typedSettings(job.settings, CONSUMER));
    const assigner: Types.PartitionAssigner = (context) => {
      gates.set(context.cluster, this.#gate);
      const usual = kafkajs.PartitionAssigners.roundRobin(context);
      return instance.group ? usual : assigningItself(usual, instance);
    };
    this.groupId = instance.group ?? `${job.settings.groupId}-${instance.id}`;
    this.#client = clientOf(job, settings);
    this.#handle = this.#client.consumer({
      ...settings,
      groupId: this.groupId,
      retry: retryOf(settings),
      partitionAssigners: [assigner],
    });
    const { GROUP_JOIN, REBALANCING, CRASH } = this.#handle.events;
    this.#handle.on(GROUP_JOIN, ({ payload }) => {
      this.#owned = placesOf(payload.memberAssignment);
      this.#sought = [];
      this.seat.joinedAs(payload.memberId);
      this.seat.revocations++;
      // Without commits it would go on from the topic's end, so the application remembers how far it has read.
      if (!instance.group) this.#seek(this.#next.values());
    });
    this.#handle.on(REBALANCING, () => {
      this.#owned = [];
      this.seat.revocations++;
    });
    this.#handle.on(CRASH, ({ payload }) =>
      job.audit && payload.restart ? this.seat.left() : fail(payload.error),
    );
  }

  async connect(topics: string[]): Promise<void> {
    await this.#handle.connect();
    await this.#handle.subscribe({ topics });
  }

  join(): Promise<void> {
    const { autoCommit } = this.effective;
    return this.#handle.run({
      autoCommit,
      eachBatchAutoResolve: false,
      eachBatch: (each) => this.#hand(each),
    });
  }

  owned(): Place[] {
    return this.#owned;
  }

  read(starts: Position[], reading: Reading): Promise<void> {
    for (const start of starts) this.#note(start);
    this.#seek(starts);
    return Promise.resolve(this.#gate.open(reading));
  }

  subscribe(reading: Reading): Promise<void> {
    this.#gate.open(reading);
    return this.join();
  }

  async rewind(): Promise<void> {
    const admin = this.#client.admin();
    await admin.connect();
    const found = await admin.fetchOffsets({ groupId: this.groupId }).finally(() => admin.disconnect());
    for (const { topic, partitions } of found) {
      const owned = partitions.filter(({ partition }) =>
        this.#owned.some((each) => each.partition === partition),
      );
      this.#sought = owned.map(({ partition, offset }) => ({ topic, partition, offset: Number(offset) }));
      this.#seek(this.#sought);
    }
  }

  async leave(commits: Commits): Promise<void> {
    await commits.settled();
    await this.close();
  }

  release(): Promise<void> {
    return this.#gate.answered();
  }

  close(): Promise<void> {
    return this.#handle.disconnect();
  }

  #note(next: Position): void {
    this.#next.set(`${next.partition} ${next.topic}`, next);
  }

  #seek(positions: Iterable<Position>): void {
    for (const each of positions) this.#handle.seek({ ...each, offset: String(each.offset) });
  }

  /** One broker's fetcher can carry a seek out while another's earlier batch still waits. */
  #precedesRewind(batch: Types.Batch): boolean {
    const sought = this.#sought.find(({ partition }) => partition === batch.partition);
    const isEarlier = sought && Number(Reflect.get(batch, "fetchedOffset")) !== sought.offset;
    if (isEarlier) this.#seek([sought]);
    else if (sought) this.#sought = this.#sought.filter((each) => each !== sought);
    return isEarlier ?? false;
  }

  async #hand(each: Types.EachBatchPayload): Promise<void> {
    if (each.isStale() || this.#precedesRewind(each.batch)) return;
    const { topic, partition, messages } = each.batch;
    const source: Source<Types.KafkaMessage> = {
      placeOf: () => each.batch,
      stampOf: ({ headers }) => headers?.[STAMP_HEADER] as Buffer | undefined,
      headerCountOf: ({ headers }) => Object.keys(headers ?? {}).length,
      headersOf: ({ headers }) => headers && (Object.entries(headers) as Header[]),
      commit: (poll) => {
        const offset = String(Number(poll.at(-1)?.offset) + 1);
        return each
          .commitOffsetsIfNecessary({ topics: [{ topic, partitions: [{ partition, offset }] }] })
          .catch((error: { type?: string }) => this.seat.survive(error, error.type));
      },
    };
    const reading = this.#gate.reading;
    const goesOn = (): boolean => !reading?.isOver && each.isRunning() && !each.isStale();
    for (let from = 0; reading && goesOn() && from < messages.length;) {
      const poll = messages.slice(from, (from += reading.pollSize));
      await reading.take(poll, source);
      if (!reading.isOver) {
        const { offset } = poll[poll.length - 1];
        each.resolveOffset(offset);
        this.#note({ topic, partition, offset: Number(offset) + 1 });
      }
      await each.heartbeat();
    }
  }
}

/** kafkajs reads only in a group, so an instance is the one member of its own. */
function assigningItself(usual: Types.Assigner, instance: Instance): Types.Assigner {
  const assignment = { version: usual.version, assignment: instance.topics, userData: Buffer.alloc(0) };
  const memberAssignment = kafkajs.AssignerProtocol.MemberAssignment.encode(assignment);
  return {
    ...usual,
    assign: ({ members }) => Promise.resolve(members.map(({ memberId }) => ({ memberId, memberAssignment }))),
  };
}

export async function openConsumer(job: Job, instance: Instance): Promise<Consumer> {
  const member = new Member(job, instance);
  await member.connect(Object.keys(instance.topics));
  if (!instance.group) await member.join();
  return member;
}
