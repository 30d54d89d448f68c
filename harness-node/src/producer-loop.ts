import { nextTurn, now, Signal } from "./clock.ts";
import { Deliveries } from "./deliveries.ts";
import { ANY_PARTITION, type Driver, type Producer } from "./driver.ts";
import type { Place } from "./records.ts";
import type { Instance, Job, Pace } from "./job.ts";
import { type Latencies, Tally } from "./latencies.ts";
import { Outbox, TransactionalProducer } from "./outbox.ts";
import { type Entry, runLengthOf, TIMED_EVERY } from "./pool.ts";
import { stamped, WORD } from "./stamp.ts";

/** Sends one instance's records. */
export class ProducerLoop {
  attempted = 0;
  nextDueNs = Infinity;
  /** When the last record of its burst was reported. */
  settledNs = Infinity;
  readonly deliveries: Deliveries;
  readonly tally = new Tally();

  readonly #job: Job;
  readonly #index: number;
  readonly #instance: Instance;
  readonly #pool: Entry[];
  readonly #delays: Latencies;
  readonly #commits: Latencies | undefined;
  readonly #destinations: Place[];
  readonly #runLength: number;
  readonly #signal = new Signal();
  #paces: Pace[] = [];
  #client!: Producer;
  /** When the unpaced record that is next was first offered, or 0. */
  #offeredNs = 0;

  constructor(job: Job, index: number, pool: Entry[], histograms: Record<string, Latencies>) {
    this.#job = job;
    this.#index = index;
    this.#instance = job.instances[index];
    this.#pool = pool;
    this.#delays = histograms.delay;
    this.#commits = histograms.commit;
    this.#runLength = runLengthOf(pool);
    this.deliveries = new Deliveries(histograms.ack, job.audit ? this.#instance.id : undefined);
    const topics = Object.keys(this.#instance.topics);
    const numbers = job.partitioner === "round-robin" ? this.#instance.topics[topics[0]] : [ANY_PARTITION];
    // Every topic's first partition, then every topic's second.
    this.#destinations = numbers.flatMap((partition) => topics.map((topic) => ({ topic, partition })));
  }

  get outstanding(): number {
    return this.attempted - this.deliveries.acknowledged - this.deliveries.failed;
  }

  async start(driver: Driver): Promise<Producer> {
    if (this.#commits) {
      const outbox = new Outbox(driver, this.#job, this.#instance, this.#commits);
      await outbox.connect();
      this.#client = new TransactionalProducer(outbox, this.deliveries);
    } else {
      this.#client = await driver.openProducer(this.#job, this.#instance, this.deliveries);
    }
    void this.#run();
    return this.#client;
  }

  schedule(pace: Pace): void {
    this.#paces.push(pace);
    this.#signal.fire();
  }

  stop(): void {
    this.#paces = [];
    this.schedule({ type: "go", at_ns: 0, rate: 0 });
  }

  get #changeNs(): number {
    return this.#paces.at(0)?.at_ns ?? Infinity;
  }

  async #run(): Promise<never> {
    for (;;) {
      while (now() < this.#changeNs) await this.#signal.wait(this.#changeNs);
      const [{ at_ns, rate, count }] = this.#paces.splice(0, 1);
      if (count) await this.#sendBurst(count);
      else if (rate === null) await this.#sendUnpaced(Infinity);
      else if (rate > 0) await this.#sendPaced(at_ns, rate);
    }
  }

  async #sendBurst(count: number): Promise<void> {
    await this.#sendUnpaced(this.attempted + Math.ceil((count - this.#index) / this.#job.instances.length));
    while (this.outstanding > 0 && now() < this.#changeNs) await this.#nextReport();
    if (this.outstanding === 0) this.settledNs = now();
  }

  async #sendUnpaced(end: number): Promise<void> {
    this.#offeredNs = 0;
    while (this.attempted < end && now() < this.#changeNs) {
      await (this.#offerRun(end) ? nextTurn() : this.#nextReport());
    }
    this.#client.restUntil?.(Infinity);
  }

  /** It fills a batch that is begun, which would otherwise linger out while the library encodes the one before. */
  #offerRun(end: number): boolean {
    const [isStamped, runEnd] = [this.#job.stamp !== "none", this.attempted + this.#runLength];
    while (this.attempted < end && (this.attempted < runEnd || this.#client.isGathering)) {
      const isTimed = this.attempted % TIMED_EVERY === 0;
      if (isTimed || isStamped) {
        if (!this.#offer((this.#offeredNs ||= now()), isTimed)) return false;
        this.#offeredNs = 0;
      } else if (!this.#offer(0, false)) {
        return false;
      }
    }
    return true;
  }

  async #sendPaced(atNs: number, rate: number): Promise<void> {
    let [slot, run, firstOfferedNs] = [this.#index, 0, 0];
    for (let nowNs = now(); nowNs < this.#changeNs; nowNs = now()) {
      const dueNs = (this.nextDueNs = atNs + Math.floor((slot * 1e9) / rate));
      if (nowNs < dueNs) {
        run = 0;
        this.#client.restUntil?.(dueNs);
        await this.#signal.wait(Math.min(dueNs, this.#changeNs));
        continue;
      }
      firstOfferedNs ||= nowNs;
      if (!this.#offer(dueNs, true)) {
        await this.#nextReport();
        continue;
      }
      if (this.#delays.record(dueNs, firstOfferedNs)) this.tally.add((this.attempted - 1) % WORD);
      slot += this.#job.instances.length;
      firstOfferedNs = 0;
      if (++run % this.#runLength === 0) await nextTurn();
    }
    this.nextDueNs = Infinity;
    this.#client.restUntil?.(Infinity);
  }

  #offer(dueNs: number, isTimed: boolean): boolean {
    const { outstanding, stamp } = this.#job;
    if (outstanding > 0 && this.outstanding >= outstanding) return false;
    const sequence = this.attempted;
    const plain = this.#pool[(this.#instance.first + sequence) % this.#pool.length];
    const entry = stamp === "none" ? plain : stamped(plain, stamp, dueNs, this.#instance.id, sequence);
    const to = this.#destinations[sequence % this.#destinations.length];
    if (!this.#client.offer(to, entry, isTimed ? { dueNs, sequence: sequence % WORD } : undefined))
      return false;
    this.attempted++;
    return true;
  }

  /** Or the next pace. */
  async #nextReport(): Promise<void> {
    this.deliveries.onReport = () => this.#signal.fire();
    await this.#signal.wait(this.#changeNs);
    this.deliveries.onReport = undefined;
  }
}
