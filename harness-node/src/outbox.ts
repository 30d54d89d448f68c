import { setTimeout as sleep } from "node:timers/promises";
import { now, Signal } from "./clock.ts";
import { Deliveries, type Ticket } from "./deliveries.ts";
import type { Driver, Producer, Transactions } from "./driver.ts";
import type { Instance, Job } from "./job.ts";
import type { Latencies } from "./latencies.ts";
import type { Entry } from "./pool.ts";
import type { Place } from "./records.ts";

const AFTER_ERROR_MS = 100;

/** Records that succeed or fail together: those of a transaction, or else those of one poll. */
export class Outbox {
  producer!: Producer;
  size = 0;
  deadlineNs = Infinity;
  /** Called after each of the library's reports. */
  onReport: (() => void) | undefined;
  readonly #job: Job;
  readonly #commits: Latencies;
  readonly #open: (deliveries: Deliveries) => Promise<Producer>;
  readonly #reported = new Signal();
  #deliveries!: Deliveries;
  #sent = 0;
  #abortsOwed = 0;
  #toSendAgain: [Place, Entry][] = [];

  constructor(driver: Driver, job: Job, instance: Instance, commits: Latencies) {
    this.#job = job;
    this.#commits = commits;
    this.#open = (deliveries) => driver.openProducer(job, instance, deliveries);
  }

  /** A transaction is always begun, which the broker learns only from its first record. */
  async connect(): Promise<void> {
    [this.#deliveries, this.#sent] = [new Deliveries(this.#commits), 0];
    this.#deliveries.onReport = () => {
      this.#reported.fire();
      this.onReport?.();
    };
    this.producer = await this.#open(this.#deliveries);
    await this.producer.transactions?.begin();
  }

  isDue(atNs: number): boolean {
    const { transaction } = this.#job;
    return this.size > 0 && (!transaction || this.size >= transaction.records || atNs >= this.deadlineNs);
  }

  /** False if the library's queue is full. */
  offer(to: Place, entry: Entry): boolean {
    if (!this.#offer(to, entry)) return false;
    const { transaction } = this.#job;
    if (this.size++ === 0 && transaction) {
      this.deadlineNs = now() + transaction.every_ns;
      this.#abortsOwed += transaction.abort_share;
    }
    if (this.#abortsOwed >= 1) this.#toSendAgain.push([to, entry]);
    return true;
  }

  nextReport(): Promise<void> {
    return this.#reported.wait();
  }

  /** Gives the error, if any. `addOffsets` comes before a transaction's commit, or else after the flush. */
  async finish(addOffsets?: () => Promise<unknown>): Promise<unknown> {
    const { transactions } = this.producer;
    try {
      if (transactions) await this.#commit(transactions, addOffsets);
      else await this.#flush().then(addOffsets);
    } catch (error) {
      console.error(error);
      await this.discard();
      return error;
    }
    this.#clear();
  }

  /** A producer that cannot abort makes way for a new one, whose start settles the transaction either way. */
  async discard(): Promise<void> {
    const { transactions } = this.producer;
    try {
      await this.#flush().catch(() => undefined);
      if (this.size > 0) await transactions?.abort().then(() => transactions.begin());
    } catch (error) {
      console.error(error);
      await this.#reopen();
    }
    this.#clear();
  }

  async #commit(transactions: Transactions, addOffsets?: () => Promise<unknown>): Promise<void> {
    if (this.#abortsOwed >= 1) {
      this.#abortsOwed--;
      await this.#flush(); // an abort would drop what is still queued
      await transactions.abort();
      await transactions.begin();
      for (const [to, entry] of this.#toSendAgain) while (!this.#offer(to, entry)) await this.nextReport();
    }
    const beganNs = now();
    if (!transactions.flushes) await this.#flush();
    await addOffsets?.();
    await transactions.commit();
    this.#commits.record(beganNs, now());
    // The records are committed, whatever becomes of the next transaction.
    await transactions.begin().catch(() => this.#reopen());
  }

  #offer(to: Place, entry: Entry): boolean {
    const isTaken = this.producer.offer(to, entry, undefined);
    if (isTaken) this.#sent++;
    return isTaken;
  }

  async #flush(): Promise<void> {
    const deliveries = this.#deliveries;
    if (deliveries.acknowledged + deliveries.failed < this.#sent) this.producer.flush?.();
    while (deliveries.acknowledged + deliveries.failed < this.#sent) await this.nextReport();
    const { firstError } = deliveries;
    deliveries.firstError = undefined;
    if (firstError) throw new Error(firstError);
  }

  #clear(): void {
    [this.size, this.deadlineNs, this.#toSendAgain] = [0, Infinity, []];
  }

  async #reopen(): Promise<void> {
    for (; ; await sleep(AFTER_ERROR_MS)) {
      this.producer.close?.().catch(() => undefined);
      try {
        return await this.connect();
      } catch (error) {
        console.error(error);
      }
    }
  }
}

/** Reports its records when their transaction has ended, and takes none meanwhile. */
export class TransactionalProducer implements Producer {
  readonly #outbox: Outbox;
  readonly #deliveries: Deliveries;
  #tickets: Ticket[] = [];
  #bytes = 0;
  #isEnding = false;

  constructor(outbox: Outbox, deliveries: Deliveries) {
    this.#outbox = outbox;
    this.#deliveries = deliveries;
    outbox.onReport = () => this.#isEnding || deliveries.onReport?.();
  }

  get effective(): Record<string, unknown> {
    return this.#outbox.producer.effective;
  }

  get isGathering(): boolean | undefined {
    return this.#outbox.producer.isGathering;
  }

  async close(): Promise<void> {
    await this.#outbox.producer.close?.();
  }

  offer(to: Place, entry: Entry, ticket: Ticket | undefined): boolean {
    if (this.#isEnding || !this.#outbox.offer(to, entry)) return false;
    if (ticket) this.#tickets.push(ticket);
    this.#bytes += entry.size;
    this.restUntil(now());
    return true;
  }

  restUntil(nextNs: number): void {
    if (!this.#isEnding && this.#outbox.isDue(nextNs)) void this.#end();
  }

  async #end(): Promise<void> {
    const [records, bytes, tickets] = [this.#outbox.size, this.#bytes, this.#tickets];
    [this.#isEnding, this.#bytes, this.#tickets] = [true, 0, []];
    const error = await this.#outbox.finish();
    this.#isEnding = false;
    for (const ticket of tickets) this.#deliveries.redeem(ticket, error);
    this.#deliveries.count(records, bytes, error);
  }
}
