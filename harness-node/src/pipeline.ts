import { setTimeout as sleep } from "node:timers/promises";
import { now } from "./clock.ts";
import type { Consumer, Driver } from "./driver.ts";
import type { Instance, Job } from "./job.ts";
import type { Latencies } from "./latencies.ts";
import { Outbox } from "./outbox.ts";
import type { Fetched, Forwarded, Source } from "./records.ts";

const AFTER_ERROR_MS = 100;

/** A member that sends each record on, and commits its offsets with them or after them. */
export class Pipeline {
  readonly #job: Job;
  readonly #topic: string;
  readonly #member: Consumer;
  readonly #outbox: Outbox;
  readonly #last = new Map<number, Forwarded>();
  #revocations = 0;
  #timer: NodeJS.Timeout | undefined;
  /** Polls and the end of a transaction take turns. */
  #turn: Promise<unknown> = Promise.resolve();
  #rewinds = 0;

  constructor(driver: Driver, job: Job, instance: Instance, member: Consumer, commits: Latencies) {
    const { topic, settings } = job.output!;
    const output = { ...instance, topics: { [topic]: Object.values(instance.topics)[0] } };
    this.#job = job;
    this.#topic = topic;
    this.#member = member;
    this.#outbox = new Outbox(driver, { ...job, role: "produce", settings }, output, commits);
  }

  connect(): Promise<void> {
    return this.#outbox.connect();
  }

  /** `prepare` counts a record, and gives a promise if there is work on it. */
  take<Record extends Fetched>(
    poll: Record[],
    source: Source<Record>,
    prepare: (record: Record) => Promise<void> | undefined,
  ): Promise<unknown> {
    const rewinds = this.#rewinds;
    return this.#inTurn(async () => {
      if (rewinds !== this.#rewinds || !(await this.#isCurrent())) return;
      for (const record of poll) {
        const work = prepare(record);
        if (work) await work;
        while (!this.#offer(record, source)) await this.#outbox.nextReport();
        if (this.#job.transaction && this.#outbox.isDue(now()) && !(await this.#finish())) return;
      }
      if (!this.#job.transaction) await this.#finish(() => source.commit(poll));
    });
  }

  /** Ends the open transaction. */
  settle(): Promise<unknown> {
    return this.#inTurn(() => this.#finish());
  }

  #inTurn(task: () => Promise<unknown>): Promise<unknown> {
    return (this.#turn = this.#turn.then(task));
  }

  #offer<Record extends Fetched>(record: Record, source: Source<Record>): boolean {
    const [{ topic, partition }, key, value] = [source.placeOf(record), record.key ?? null, record.value!];
    const entry = {
      key,
      value,
      headers: source.headersOf?.(record),
      size: (key?.length ?? 0) + value.length,
    };
    if (!this.#outbox.offer({ topic: this.#topic, partition }, entry)) return false;
    this.#last.set(partition, { topic, partition, offset: Number(record.offset) + 1, record });
    if (this.#outbox.size === 1 && this.#job.transaction) {
      const endIfDue = (): Promise<unknown> => (this.#timer === timer ? this.#finish() : Promise.resolve());
      const timer = setTimeout(() => void this.#inTurn(endIfDue), this.#job.transaction.every_ns / 1e6);
      this.#timer = timer;
    }
    return true;
  }

  /** False if what it has read is read again, since its partitions may have moved. */
  async #isCurrent(): Promise<boolean> {
    if (this.#revocations === this.#member.seat?.revocations) return true;
    await this.#outbox.discard();
    await this.#rewind();
    return false;
  }

  async #finish(commitOffsets = () => this.#addOffsets()): Promise<boolean> {
    if (this.#outbox.size === 0) return true;
    if (!(await this.#isCurrent())) return false;
    const error = await this.#outbox.finish(commitOffsets);
    if (error) await this.#rewind();
    this.#forget();
    return !error;
  }

  async #addOffsets(): Promise<unknown> {
    return this.#outbox.producer.transactions?.addOffsets(this.#member, [...this.#last.values()]);
  }

  #forget(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#last.clear();
  }

  async #rewind(): Promise<void> {
    this.#forget();
    for (; ; await sleep(AFTER_ERROR_MS)) {
      this.#revocations = this.#member.seat?.revocations ?? 0;
      try {
        await this.#member.rewind?.();
        return void this.#rewinds++;
      } catch (error) {
        console.error(error);
      }
    }
  }
}
