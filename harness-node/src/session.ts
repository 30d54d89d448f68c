import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { takeRanges } from "./audit.ts";
import { now } from "./clock.ts";
import { Consumers } from "./consumers.ts";
import type { Client, Driver } from "./driver.ts";
import { nullDriver } from "./drivers/null.ts";
import { type Job, type Order, PROTOCOL } from "./job.ts";
import { type Histogram, type Latencies, type Tally, Window } from "./latencies.ts";
import { parsePool, sha256Of } from "./pool.ts";
import { Producers } from "./producers.ts";
import type { Role } from "./role.ts";
import { compiledBytes, gcNs } from "./runtime.ts";
import { type Fields, quit, send } from "./wire.ts";

const TICK_MS = 100;

/** As npm noted it. */
function installedFrom(name: string): string {
  const text = readFileSync(new URL("../node_modules/.package-lock.json", import.meta.url), "utf8");
  const { packages } = JSON.parse(text) as { packages: Record<string, { resolved?: string }> };
  return packages[`node_modules/${name}`].resolved?.match(/^file:.*/)?.[0] ?? "";
}

/** What both roles share: hello, ticks, the window and stop. */
export class Session {
  readonly #driver: Driver;
  readonly #hash: string;
  readonly #window = new Window();
  readonly #role: Role;
  readonly #staysAfterDone: boolean;
  #clients: Client[] = [];
  #ticker: NodeJS.Timeout | undefined;
  #ticks = 0;
  #tickedNs = 0;

  constructor(driver: Driver, job: Job) {
    const pool = parsePool(readFileSync(job.pool), job.headers);
    this.#staysAfterDone = job.reuse;
    this.#hash = sha256Of(pool);
    this.#driver = job.null_client ? nullDriver(driver, pool) : driver;
    this.#role =
      job.role === "produce"
        ? new Producers(job, pool, this.#window)
        : new Consumers(job, this.#window, this.#tickIfLate.bind(this));
  }

  async start(): Promise<void> {
    const beganNs = now();
    const [{ effective }] = (this.#clients = await this.#role.connect(this.#driver));
    send("hello", {
      protocol: PROTOCOL,
      versions: { ...this.#driver.versions, node: process.versions.node },
      loaded_from: installedFrom(this.#driver.PACKAGE),
      effective: Object.fromEntries(Object.entries(effective).map(([name, value]) => [name, String(value)])),
      pool_sha256: this.#hash,
      startup_ms: (now() - beganNs) / 1e6,
      at_ns: now(),
    });
    this.#ticker = setInterval(() => this.#tick(), TICK_MS);
  }

  async close(): Promise<void> {
    for (const client of this.#clients) await client.close?.();
  }

  handle(order: Order): void {
    if (order.type === "measure") {
      [this.#window.startNs, this.#window.endNs] = [order.start_ns, order.end_ns];
    } else if (order.type === "tally") {
      send("tallied", this.#windows());
    } else if (order.type === "stop") {
      void this.#finish(order.deadline_ns, order.leave);
    } else {
      this.#role.handle(order);
    }
  }

  /** A library can hold the event loop for as long as one fetch's records take. */
  #tickIfLate(): void {
    if (now() - this.#tickedNs > 2 * TICK_MS * 1e6) this.#tick();
  }

  #tick(): void {
    const histograms = ++this.#ticks % 10 === 0 ? this.#eachHistogram((each) => each.takeRecent()) : {};
    send("tick", { histograms, ...this.#counts() });
    this.#tickedNs = now();
  }

  async #finish(deadlineNs: number, leaves = false): Promise<void> {
    if (leaves) await Promise.race([this.#role.leave?.(), sleep((deadlineNs - now()) / 1e6)]);
    this.#role.stop();
    while (!this.#role.isDrained() && now() < deadlineNs) await sleep(2);
    send("done", { ...this.#windows(), ...this.#counts() });
    if (!this.#staysAfterDone) quit(0);
    clearInterval(this.#ticker);
    this.#tickedNs = Infinity;
  }

  #counts(): Fields {
    const ofRuntime = { gc_ns: gcNs(), compiled_bytes: compiledBytes() };
    return { ...this.#role.counts(), ...ofRuntime, audit: takeRanges(), at_ns: now() };
  }

  #windows(): Fields {
    // A sum can pass 2^53, and a string of digits is taken for a number.
    const total = (tallies: Tally[]): Fields => ({
      count: tallies.reduce((sum, each) => sum + each.count, 0),
      sequence_sum: String(tallies.reduce((sum, each) => sum + each.sequenceSum, 0n)),
    });
    return {
      histograms: this.#eachHistogram((each) => each.whole()),
      window: total(this.#role.tallies),
      windows: this.#role.tallies.map((each) => total([each])),
    };
  }

  #eachHistogram(read: (latencies: Latencies) => Histogram): Fields {
    return Object.fromEntries(
      Object.entries(this.#role.histograms).map(([name, each]) => [name, read(each)]),
    );
  }
}
