import { noteForAudit } from "./audit.ts";
import { nextTurn, now, Signal } from "./clock.ts";
import type { Commits } from "./commits.ts";
import type { Fetched, Source } from "./records.ts";
import type { Job } from "./job.ts";
import type { Latencies, Tally } from "./latencies.ts";
import type { Pass } from "./pass.ts";
import { threadCpuNs } from "./runtime.ts";
import { dueNsOf, instanceOf, sequenceOf, STAMP_BYTES } from "./stamp.ts";

const LONGEST_WORK_NS = 5e6; // without a turn of the event loop

/** What an instance keeps from one reading to the next. */
export interface Account {
  received: number;
  bytes: number;
  polls: number;
  readonly job: Job;
  readonly tally: Tally;
  readonly e2e: Latencies;
  readonly commits: Commits;
  readonly pipeline?: {
    take<Record extends Fetched>(
      poll: Record[],
      source: Source<Record>,
      prepare: (record: Record) => Promise<void> | undefined,
    ): Promise<unknown>;
  };
  afterPoll(): void;
}

/** One instance's pass, or its following of a producer. */
export class Reading {
  records = 0;
  bytes = 0;
  isOver = false;
  readonly pollSize: number;
  /** The records of a pass. */
  readonly wanted: number;
  readonly #account: Account;
  readonly #pass: Pass | undefined;
  readonly #end = Promise.withResolvers<number>();
  readonly #signal = new Signal();
  #turnNs = now();

  constructor(account: Account, pass?: Pass, wanted = Infinity) {
    this.pollSize = account.job.options.poll_batch ?? Infinity;
    this.wanted = wanted;
    this.#account = account;
    this.#pass = pass;
  }

  /** Gives the time of its end. */
  get ended(): Promise<number> {
    return this.#end.promise;
  }

  /** A driver calls this when it assigns, or when its first fetch goes out. */
  begin(): void {
    this.#pass?.startClock();
  }

  end(): void {
    this.isOver = true;
    this.#end.resolve(now());
  }

  /** One poll's records. Without work or commits it is done when it returns. */
  async take<Record extends Fetched>(poll: Record[], source: Source<Record>): Promise<void> {
    if (this.isOver || poll.length === 0) return;
    const account = this.#account;
    const { work_ns, sleep_ns, commit } = account.job;
    account.polls++;
    if (account.pipeline) {
      await account.pipeline.take(poll, source, (record) =>
        work_ns || sleep_ns ? this.#workOn([record], source) : void account.received++,
      );
      return account.afterPoll();
    }
    if ((work_ns || sleep_ns) && !this.#pass?.isDigested) await this.#workOn(poll, source);
    else this.#receive(poll, source);
    account.afterPoll();
    if (commit !== "none" && (this.#pass || !this.isOver)) await account.commits.follow(source.commit(poll));
  }

  /** By the thread's own CPU time, so that the library's threads cannot do a part of it. */
  async #workOn<Record extends Fetched>(poll: Record[], source: Source<Record>): Promise<void> {
    const { work_ns, sleep_ns } = this.#account.job;
    for (const record of poll) {
      const cpuEndNs = work_ns && threadCpuNs() + work_ns;
      this.#receive([record], source);
      for (const endNs = now() + sleep_ns; now() < endNs;) await this.#signal.wait(endNs);
      while (work_ns && threadCpuNs() < cpuEndNs);
      if (work_ns && now() - this.#turnNs > LONGEST_WORK_NS) this.#turnNs = await nextTurn().then(now);
      if (this.isOver) return;
    }
  }

  #receive<Record extends Fetched>(poll: Record[], source: Source<Record>): void {
    const account = this.#account;
    const { headers, stamp } = account.job;
    if (headers.length > 0 && poll.some((record) => source.headerCountOf(record) < headers.length)) {
      throw new Error("a record lacks some of its headers");
    }
    if (this.#pass?.isDigested) for (const record of poll) this.#pass.digest(source.placeOf(record), record);
    if (!this.#pass && stamp !== "none") this.#time(poll, source);
    let bytes = 0;
    for (const { key, value } of poll) bytes += (key?.length ?? 0) + (value?.length ?? 0);
    account.bytes += bytes;
    account.received += poll.length;
    this.bytes += bytes;
    if ((this.records += poll.length) >= this.wanted) this.end();
  }

  #time<Record extends Fetched>(poll: Record[], source: Source<Record>): void {
    const [{ job, e2e, tally }, nowNs] = [this.#account, now()];
    for (const record of poll) {
      const stamp = job.stamp === "prefix" ? record.value : source.stampOf(record);
      if (!stamp || stamp.length < STAMP_BYTES) throw new Error(`a record has no ${job.stamp} stamp`);
      if (job.audit) noteForAudit("received", instanceOf(stamp), sequenceOf(stamp));
      if (e2e.record(dueNsOf(stamp), nowNs)) tally.add(sequenceOf(stamp));
    }
  }
}
