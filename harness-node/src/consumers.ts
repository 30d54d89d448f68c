import { Commits, tolerate } from "./commits.ts";
import type { Client, Consumer, Driver } from "./driver.ts";
import { placesOf, type Position } from "./records.ts";
import type { ConsumerOrder, Instance, Job, Offsets, Order, PassOrder } from "./job.ts";
import { Latencies, Tally, type Window } from "./latencies.ts";
import { Pass } from "./pass.ts";
import { Pipeline } from "./pipeline.ts";
import { type Account, Reading } from "./reading.ts";
import type { Role } from "./role.ts";
import { type Fields, send } from "./wire.ts";

/** One instance. */
class Reader implements Account {
  received = 0;
  bytes = 0;
  polls = 0;
  readonly tally = new Tally();
  readonly job: Job;
  readonly instance: Instance;
  readonly e2e: Latencies;
  readonly commits: Commits;
  readonly afterPoll: () => void;
  client!: Consumer;
  reading: Reading | undefined;
  pipeline: Pipeline | undefined;

  constructor(job: Job, instance: Instance, e2e: Latencies, afterPoll: () => void) {
    this.job = job;
    this.instance = instance;
    this.e2e = e2e;
    this.commits = new Commits(job);
    this.afterPoll = afterPoll;
  }

  async connect(driver: Driver): Promise<Consumer> {
    this.client = await driver.openConsumer(this.job, this.instance);
    if (this.job.output) this.pipeline = new Pipeline(driver, this.job, this.instance, this.client, this.e2e);
    return this.client;
  }

  async join(): Promise<void> {
    await this.pipeline?.connect();
    return this.job.audit ? this.client.subscribe((this.reading = new Reading(this))) : this.client.join();
  }

  /** A fetch that is waiting for records is not waited for: the driver drops its answer. */
  async follow(offsets: Offsets): Promise<void> {
    void this.release(0);
    await this.client.read(this.#share(offsets), (this.reading = new Reading(this)));
  }

  async read(order: PassOrder, pass: Pass): Promise<void> {
    const ends = this.#share(order.ends);
    const starts = order.starts ? this.#share(order.starts) : ends.map((each) => ({ ...each, offset: 0 }));
    const records = ends.reduce((sum, end, index) => sum + end.offset - starts[index].offset, 0);
    if (records === 0) return;
    const reading = (this.reading = new Reading(this, pass, records));
    pass.add(reading);
    await this.client.read(starts, reading);
  }

  async release(waitMs: number): Promise<void> {
    this.reading?.end();
    await Promise.all([this.client.release(waitMs), this.commits.settled()]);
  }

  #share(offsets: Offsets): Position[] {
    const places = this.instance.group ? this.client.owned() : placesOf(this.instance.topics);
    return places.map(({ topic, partition }) => {
      const offset = offsets[topic]?.[partition];
      if (offset === undefined) throw new Error(`no offset was given for partition ${partition} of ${topic}`);
      return { topic, partition, offset };
    });
  }
}

/** Each message ends the work that the one before it began. */
export class Consumers implements Role {
  readonly histograms: Record<string, Latencies>;
  readonly tallies: Tally[];
  readonly #readers: Reader[];
  #lastOrder: Promise<unknown> = Promise.resolve();

  constructor(job: Job, window: Window, afterPoll: () => void) {
    const latencies = new Latencies(window);
    this.histograms = { [job.output ? "commit" : "e2e"]: latencies };
    this.#readers = job.instances.map((instance) => new Reader(job, instance, latencies, afterPoll));
    this.tallies = this.#readers.map((reader) => reader.tally);
  }

  connect(driver: Driver): Promise<Client[]> {
    return this.#each((reader) => reader.connect(driver));
  }

  handle(order: Order): void {
    this.stop();
    this.#lastOrder = this.#lastOrder.then(() => this.#carryOut(order as ConsumerOrder));
  }

  async leave(): Promise<void> {
    await this.#each(async ({ client, commits, job, pipeline, reading }) => {
      if (pipeline) reading?.end();
      await pipeline?.settle();
      await client.leave(commits).catch((error) => tolerate(job, error));
    });
  }

  stop(): void {
    for (const reader of this.#readers) reader.reading?.end();
  }

  isDrained(): boolean {
    return true;
  }

  counts(): Fields {
    const sum = (read: (reader: Reader) => number): number =>
      this.#readers.reduce((all, each) => all + read(each), 0);
    return {
      received: sum((reader) => reader.received),
      bytes: sum((reader) => reader.bytes),
      polls: sum((reader) => reader.polls),
      assigned: sum((reader) => (reader.instance.group ? reader.client.owned().length : 0)),
      evictions: sum((reader) => (reader.instance.group ? (reader.client.seat?.evictions ?? 0) : 0)),
    };
  }

  async #carryOut(order: ConsumerOrder): Promise<void> {
    switch (order.type) {
      case "join":
        return void this.#each((reader) => reader.join());
      case "go":
        return void (await this.#each((reader) => reader.follow(order.offsets)));
      case "rest":
        await this.#each((reader) => reader.release(order.wait_ns / 1e6));
        return send("rested");
      case "pass": {
        await this.#each((reader) => reader.release(0));
        const pass = new Pass(order);
        await this.#each((reader) => reader.read(order, pass));
        return send("passed", await pass.result());
      }
      default:
        throw new Error(`a consumer does not know the message ${(order as Order).type}`);
    }
  }

  #each<Result>(task: (reader: Reader) => Promise<Result>): Promise<Result[]> {
    return Promise.all(this.#readers.map(task));
  }
}
