import { crc32 } from "node:zlib";
import { now } from "./clock.ts";
import type { Fetched, Place } from "./records.ts";
import type { PassOrder } from "./job.ts";
import { gcNs } from "./runtime.ts";
import type { Fields } from "./wire.ts";

/** One instance's part of a pass. */
interface Part {
  readonly records: number;
  readonly bytes: number;
  readonly ended: Promise<number>;
  end(): void;
}

/** One pass over the topics: the clock that its instances share, and their joint answer. */
export class Pass {
  readonly isDigested: boolean;
  readonly #budgetNs: number;
  readonly #readings: Part[] = [];
  readonly #digests: Record<string, Record<number, [records: number, crc: number]>> = {};
  readonly #gcBeforeNs = gcNs();
  #startNs = 0;
  #timer: NodeJS.Timeout | undefined;

  constructor({ ends, budget_ns, digest }: PassOrder) {
    this.isDigested = digest;
    this.#budgetNs = budget_ns;
    for (const [topic, numbers] of Object.entries(ends)) {
      this.#digests[topic] = Object.fromEntries(Object.keys(numbers).map((number) => [number, [0, 0]]));
    }
  }

  add(reading: Part): void {
    this.#readings.push(reading);
  }

  /** Only the first call counts. */
  startClock(): void {
    if (this.#startNs > 0) return;
    this.#startNs = now();
    this.#cutWhenDue();
  }

  /** By a timer, so that a fetch which the library has decoded in the clock's time is also counted. */
  #cutWhenDue(): void {
    const leftMs = (this.#startNs + this.#budgetNs - now()) / 1e6;
    if (leftMs > 0) this.#timer = setTimeout(() => this.#cutWhenDue(), Math.min(leftMs, 60_000));
    else for (const reading of this.#readings) reading.end();
  }

  digest({ topic, partition }: Place, { key, value }: Fetched): void {
    const digest = this.#digests[topic][partition];
    digest[0]++;
    for (const field of [key, value]) if (field?.length) digest[1] = crc32(field, digest[1]);
  }

  async result(): Promise<Fields> {
    const ends = await Promise.all(this.#readings.map((reading) => reading.ended));
    this.startClock();
    clearTimeout(this.#timer);
    return {
      start_ns: this.#startNs,
      end_ns: Math.max(this.#startNs + 1000, ...ends),
      records: this.#readings.reduce((sum, reading) => sum + reading.records, 0),
      bytes: this.#readings.reduce((sum, reading) => sum + reading.bytes, 0),
      gc_ns: gcNs() - this.#gcBeforeNs,
      digests: this.isDigested ? this.#digests : undefined,
    };
  }
}
