// Its callback API, which its docs call the faster one, and which alone can assign partitions.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import kafka from "@confluentinc/kafka-javascript";
import type {
  Client,
  DeliveryReport,
  KafkaConsumer,
  LibrdKafkaError,
  Message,
} from "@confluentinc/kafka-javascript";
import { Signal } from "../clock.ts";
import { MOST_UNANSWERED, tolerate } from "../commits.ts";
import type { Deliveries, Ticket } from "../deliveries.ts";
import type { Consumer, Producer } from "../driver.ts";
import { lastOfEach, type Place, type Position, type Source } from "../records.ts";
import { type Instance, type Job, tokenOf, transactionalIdOf } from "../job.ts";
import { settingsInForce } from "../librdkafka.ts";
import type { Header } from "../pool.ts";
import type { Reading } from "../reading.ts";
import { Seat } from "../seat.ts";
import { STAMP_HEADER } from "../stamp.ts";
import { fail } from "../wire.ts";

export const PACKAGE = "@confluentinc/kafka-javascript";
const PATIENCE_MS = 20_000;
const RETRY_MS = 20;
const TO_ITS_TIMEOUT = -1; // a transaction's own
const IDLE_POLL_MS = 500;
const { ERRORS } = kafka.CODES;
const REFUSALS: Record<number, string> = {
  [ERRORS.ERR__MAX_POLL_EXCEEDED]: "UNKNOWN_MEMBER_ID",
  [ERRORS.ERR__ASSIGNMENT_LOST]: "UNKNOWN_MEMBER_ID",
  [ERRORS.ERR_UNKNOWN_MEMBER_ID]: "UNKNOWN_MEMBER_ID",
  [ERRORS.ERR_REBALANCE_IN_PROGRESS]: "REBALANCE_IN_PROGRESS",
  [ERRORS.ERR_ILLEGAL_GENERATION]: "ILLEGAL_GENERATION",
};

const require = createRequire(import.meta.url);
export const versions = {
  library: (require(`${PACKAGE}/package.json`) as { version: string }).version,
  librdkafka: kafka.librdkafkaVersion,
};

function effectiveOf(job: Job): Record<string, string> {
  const table = readFileSync(require.resolve(`${PACKAGE}/deps/librdkafka/CONFIGURATION.md`), "utf8");
  return settingsInForce(table, job.role, job.settings);
}

function loginOf(job: Job): object {
  const refresh = (): Promise<object> => {
    const { value, expires_ms, principal, extensions } = tokenOf(job);
    return Promise.resolve({ tokenValue: value, lifetime: expires_ms, principal, extensions });
  };
  return job.token_file ? { oauthbearer_token_refresh_cb: refresh } : {};
}

/** One that `isReplaceable` has transactions, so a fatal error also fails its commit. */
async function connect(client: Client<string>, instance: Instance, isReplaceable = false): Promise<void> {
  client.on("event.log", ({ message }: { message: string }) => console.error(message));
  client.on("event.error", (error: { isFatal?: boolean }) =>
    error.isFatal && !isReplaceable ? fail(error) : console.error(error),
  );
  const topics = Object.keys(instance.topics);
  await promisify(client.connect.bind(client))({ topic: topics[0], timeout: PATIENCE_MS });
  for (const topic of topics.slice(1)) {
    await promisify(client.getMetadata.bind(client))({ topic, timeout: PATIENCE_MS });
  }
}

function answerOf<Answer = void>(
  call: (done: (error: LibrdKafkaError | null, answer?: Answer) => void) => unknown,
): Promise<Answer> {
  return promisify(call)() as Promise<Answer>;
}

export async function openProducer(job: Job, instance: Instance, deliveries: Deliveries): Promise<Producer> {
  if ("delivery.report.only.error" in job.settings) {
    throw new Error("delivery.report.only.error cannot be set: the harness counts every report");
  }
  const own = job.transaction && {
    "transactional.id": transactionalIdOf(job, instance),
    "transaction.timeout.ms": job.transaction.timeout_ms,
  };
  const producer = new kafka.Producer({ ...job.settings, ...loginOf(job), ...own, dr_cb: true });
  producer.on("delivery-report", (error, { opaque, size, key }: DeliveryReport) => {
    if (opaque) deliveries.redeem(opaque as Ticket, error);
    deliveries.count(1, size + (key?.length ?? 0), error);
  });
  await connect(producer, instance, Boolean(own));
  producer.setPollInBackground(true); // before it is connected, this ends the process with SIGSEGV
  if (own) await answerOf((done) => producer.initTransactions(PATIENCE_MS, done));
  return {
    effective: effectiveOf(job),
    flush: () => void producer.flush(PATIENCE_MS, () => undefined),
    transactions: own && {
      flushes: true,
      begin: () => answerOf((done) => producer.beginTransaction(done)),
      addOffsets: (member, records) =>
        answerOf((done) =>
          producer.sendOffsetsToTransaction(records, (member as Member).handle, TO_ITS_TIMEOUT, done),
        ),
      commit: () => answerOf((done) => producer.commitTransaction(TO_ITS_TIMEOUT, done)),
      abort: () => answerOf((done) => producer.abortTransaction(TO_ITS_TIMEOUT, done)),
    },
    offer({ topic, partition }, { key, value, headers }, ticket) {
      try {
        const named = headers?.map(([name, bytes]) => ({ [name]: bytes }));
        producer.produce(topic, partition, value, key, undefined, ticket, named);
      } catch (error) {
        if ((error as { code?: number }).code === ERRORS.ERR__QUEUE_FULL) return false;
        if (ticket) deliveries.redeem(ticket, error);
        deliveries.count(1, 0, error);
      }
      return true;
    },
  };
}

/** With the calls that its types leave out. */
interface Handle extends KafkaConsumer {
  rebalanceProtocol(): string;
  commitCb(offsets: Position[], done: (error: LibrdKafkaError | null) => void): Handle;
  incrementalAssign(positions: Position[]): Handle;
  incrementalUnassign(positions: Position[]): Handle;
}
type Fetched = Message & { key?: Buffer | null };

class Member implements Consumer, Source<Fetched> {
  readonly effective: Record<string, string>;
  readonly seat = new Seat();
  readonly #job: Job;
  readonly #instance: Instance;
  readonly handle: Handle;
  readonly #news = new Signal();
  #hasNews = false;
  #hasLeft = false;
  #mustRewind = false;
  #unanswered = 0;
  /** The loop that polls. It ends when this no longer names it. */
  #turn = Symbol();
  #polling = Promise.resolve();

  constructor(job: Job, instance: Instance) {
    this.effective = effectiveOf(job);
    this.#job = job;
    this.#instance = instance;
    const settings = {
      ...job.settings,
      ...(instance.group && { "group.id": instance.group }),
      ...(job.commit === "async" && { offset_commit_cb: this.#noteAnswer.bind(this) }),
      ...(job.audit && (job.commit !== "none" || job.output) && { rebalance_cb: this.#rebalance.bind(this) }),
      ...loginOf(job),
      queue_non_empty_cb: () => this.#announce(),
    };
    // Even an empty second argument would replace the topic's settings that are among these.
    this.handle = new kafka.KafkaConsumer(settings) as Handle;
    // With a timeout, a poll waits that long for each further record. Without one, it waits for the callback.
    this.handle.setDefaultConsumeTimeout(job.options.poll_timeout ?? 0);
    setInterval(() => this.#announce(), IDLE_POLL_MS); // a member that never polls is put out of its group
  }

  connect(): Promise<void> {
    return connect(this.handle, this.#instance);
  }

  join(): Promise<void> {
    this.handle.subscribe(Object.keys(this.#instance.topics));
    return this.#pollFor(undefined);
  }

  owned(): Place[] {
    return this.#hasLeft ? [] : this.handle.assignments();
  }

  async leave(): Promise<void> {
    const polling = this.#polling;
    this.#turn = Symbol();
    this.#announce();
    await polling;
    this.#commitStored();
    this.#hasLeft = true;
    await promisify(this.handle.disconnect.bind(this.handle))();
  }

  read(starts: Position[], reading: Reading): Promise<void> {
    return this.#pollFor(reading, () => {
      reading.begin();
      return this.#instance.group ? this.#resumeAt(starts) : this.handle.assign(starts);
    });
  }

  subscribe(reading: Reading): Promise<void> {
    this.handle.subscribe(Object.keys(this.#instance.topics));
    return this.#pollFor(reading);
  }

  async release(waitMs: number): Promise<void> {
    const handle = this.handle;
    await this.#pollFor(undefined, () =>
      this.#instance.group ? handle.pause(handle.assignments()) : handle.unassign(),
    );
    if (waitMs > 0) await sleep(waitMs);
  }

  /** The loop that polls does it, so that no poll is under way. */
  rewind(): Promise<void> {
    this.#mustRewind = true;
    return Promise.resolve(this.#announce());
  }

  async #seekToCommits(): Promise<void> {
    const [handle, owned] = [this.handle, this.owned()];
    if (owned.length === 0) return;
    const committed = await answerOf<Position[]>((done) => handle.committed(owned, PATIENCE_MS, done));
    await Promise.all(
      committed.map((start) =>
        answerOf((done) => handle.seek(start, PATIENCE_MS, done)).catch((error: LibrdKafkaError) => {
          // One that is not yet fetching will start at its commit.
          if (error.code !== ERRORS.ERR__STATE) throw new Error(error.message);
        }),
      ),
    );
  }

  headersOf({ headers }: Fetched): Header[] | undefined {
    return headers?.flatMap((header) => Object.entries(header) as Header[]);
  }

  placeOf(record: Fetched): Place {
    return record;
  }

  stampOf({ headers }: Fetched): Buffer | undefined {
    return headers?.find((header) => STAMP_HEADER in header)?.[STAMP_HEADER] as Buffer | undefined;
  }

  headerCountOf({ headers }: Fetched): number {
    return headers?.length ?? 0;
  }

  /** Only a poll serves the answer to an asynchronous commit, so the wait for room is a synchronous one. */
  async commit(poll: Fetched[]): Promise<void> {
    const offsets = lastOfEach(poll).map(({ topic, partition, offset }) => ({
      topic,
      partition,
      offset: offset + 1,
    }));
    if (this.#job.commit === "async" && this.#unanswered++ < MOST_UNANSWERED) {
      return void this.handle.commit(offsets);
    }
    // commitSync would hold up the event loop, and with it every other instance.
    const error = await new Promise<LibrdKafkaError | null>((done) => this.handle.commitCb(offsets, done));
    if (error) this.seat.survive(error, REFUSALS[error.code]);
  }

  #rebalance({ code }: LibrdKafkaError, places: Position[]): void {
    const [handle, isGiven] = [this.handle, code === ERRORS.ERR__ASSIGN_PARTITIONS];
    if (!isGiven) this.seat.revocations++;
    if (!isGiven && !this.#hasLeft) this.#commitStored();
    if (handle.rebalanceProtocol() === "COOPERATIVE") {
      if (isGiven) handle.incrementalAssign(places);
      else handle.incrementalUnassign(places);
    } else if (isGiven) handle.assign(places);
    else handle.unassign();
  }

  /** Before a member of a service gives partitions up. */
  #commitStored(): void {
    try {
      if (this.#job.commit !== "none") this.handle.commitSync(null!);
    } catch (error) {
      if ((error as LibrdKafkaError).code !== ERRORS.ERR__NO_OFFSET) tolerate(this.#job, error);
    }
  }

  #noteAnswer(error?: LibrdKafkaError): void {
    this.#unanswered--;
    if (error && error.code in REFUSALS) this.seat.survive(error, REFUSALS[error.code]);
    else if (error) console.error("cannot commit:", error);
  }

  #announce(): void {
    this.#hasNews = true;
    this.#news.fire();
  }

  /** Ends the loop before, whose poll could take the new position's records, and starts one after `prepare`. */
  #pollFor(reading: Reading | undefined, prepare: () => unknown = () => undefined): Promise<void> {
    const turn = (this.#turn = Symbol());
    this.#announce();
    const prepared = this.#polling.then(async () => void (await prepare()));
    this.#polling = prepared.then(async () => {
      while (turn === this.#turn && !reading?.isOver) await this.#poll(reading);
    });
    return prepared;
  }

  async #poll(reading: Reading | undefined): Promise<void> {
    if (this.#mustRewind) {
      this.#mustRewind = false;
      await this.#seekToCommits().catch((error) => (tolerate(this.#job, error), this.rewind()));
    }
    this.#hasNews = false;
    const records = await new Promise<Fetched[] | undefined>((resolve) =>
      this.handle.consume(this.#job.options.poll_batch ?? 1, (error, found) => {
        if (error && error.code in REFUSALS) this.seat.survive(error, REFUSALS[error.code]);
        else if (error) tolerate(this.#job, error);
        resolve(found as Fetched[] | undefined);
      }),
    );
    if (this.#mustRewind) return;
    if (records?.length) this.seat.joined();
    if (records?.length) await reading?.take(records, this);
    else if (records && !this.#hasNews) await this.#news.wait();
  }

  async #resumeAt(starts: Position[]): Promise<void> {
    const handle = this.handle;
    await Promise.all(starts.map((start) => this.#seek(start)));
    handle.resume(starts);
    // Assigning anew wakes the fetcher, which a seek and a resume leave asleep for up to a second.
    if (handle.rebalanceProtocol() === "COOPERATIVE")
      handle.incrementalUnassign(starts).incrementalAssign(starts);
    else handle.assign(starts);
  }

  /** A partition takes no seek until its group's committed offsets have been asked for. */
  async #seek(start: Position): Promise<void> {
    for (const deadline = performance.now() + PATIENCE_MS; ; await sleep(RETRY_MS)) {
      const error = await new Promise<unknown>((resolve) => this.handle.seek(start, PATIENCE_MS, resolve));
      if (!error) return;
      if (performance.now() > deadline) fail(error);
    }
  }
}

export async function openConsumer(job: Job, instance: Instance): Promise<Consumer> {
  const member = new Member(job, instance);
  await member.connect();
  return member;
}
