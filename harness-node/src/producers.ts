import type { Client, Driver } from "./driver.ts";
import type { Job, Order } from "./job.ts";
import { Latencies, type Tally, type Window } from "./latencies.ts";
import type { Entry } from "./pool.ts";
import { ProducerLoop } from "./producer-loop.ts";
import type { Role } from "./role.ts";
import { STAMP_BYTES } from "./stamp.ts";
import type { Fields } from "./wire.ts";

export class Producers implements Role {
  readonly histograms: Record<string, Latencies>;
  readonly tallies: Tally[];
  readonly #loops: ProducerLoop[];

  constructor(job: Job, pool: Entry[], window: Window) {
    if (job.stamp === "prefix" && pool.some((entry) => entry.value.length < STAMP_BYTES)) {
      throw new Error(`stamp: prefix needs values of at least ${STAMP_BYTES} bytes`);
    }
    this.histograms = { ack: new Latencies(window), delay: new Latencies(window) };
    if (job.transaction) this.histograms.commit = new Latencies(window);
    this.#loops = job.instances.map((_, index) => new ProducerLoop(job, index, pool, this.histograms));
    this.tallies = this.#loops.map((loop) => loop.tally);
  }

  connect(driver: Driver): Promise<Client[]> {
    return Promise.all(this.#loops.map((loop) => loop.start(driver)));
  }

  handle(order: Order): void {
    if (!("at_ns" in order)) throw new Error(`a producer does not know the message ${order.type}`);
    if ((order.rate ?? 0) < 0) throw new Error(`a rate cannot be negative: ${order.rate}`);
    for (const loop of this.#loops) loop.schedule(order);
  }

  stop(): void {
    for (const loop of this.#loops) loop.stop();
  }

  isDrained(): boolean {
    return this.#loops.every((loop) => loop.outstanding === 0);
  }

  counts(): Fields {
    const loops = this.#loops;
    const sum = (read: (loop: ProducerLoop) => number): number =>
      loops.reduce((all, loop) => all + read(loop), 0);
    const nextDueNs = Math.min(...loops.map((loop) => loop.nextDueNs));
    const settledNs = Math.max(...loops.map((loop) => loop.settledNs));
    return {
      attempted: sum((loop) => loop.attempted),
      acknowledged: sum((loop) => loop.deliveries.acknowledged),
      failed: sum((loop) => loop.deliveries.failed),
      bytes: sum((loop) => loop.deliveries.bytes),
      next_due_ns: nextDueNs < Infinity ? nextDueNs : undefined,
      settled_ns: settledNs < Infinity ? settledNs : undefined,
      first_error: loops.find((loop) => loop.deliveries.failed)?.deliveries.firstError,
    };
  }
}
