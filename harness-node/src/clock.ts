import { Worker } from "node:worker_threads";

/** CLOCK_MONOTONIC in nanoseconds. */
export function now(): number {
  const time = process.hrtime();
  return time[0] * 1e9 + time[1];
}

/** Lets the event loop serve the library once. */
export function nextTurn(): Promise<void> {
  return new Promise((resolve) => setImmediate(resolve));
}

/** What one loop waits on. A wait can end early, so its caller looks again. */
export class Signal {
  #wake: (() => void) | undefined;

  wait(untilNs = Infinity): Promise<void> {
    if (untilNs < Infinity) (alarm ??= new Alarm()).set(this, untilNs);
    return new Promise((resolve) => (this.#wake = resolve));
  }

  fire(): void {
    this.#wake?.();
    this.#wake = undefined;
  }
}

/** Node.js's timers have whole milliseconds, which would be added to each paced record's latency. */
class Alarm {
  readonly #sleepers = new Map<Signal, number>();
  readonly #shared = new SharedArrayBuffer(16);
  readonly #atNs = new Float64Array(this.#shared, 0, 1).fill(Infinity);
  readonly #changes = new Int32Array(this.#shared, 8, 1);

  constructor() {
    const options = { name: "fl-alarm", workerData: this.#shared };
    new Worker(new URL("alarm-thread.js", import.meta.url), options).on("message", () => this.#ring());
  }

  set(sleeper: Signal, atNs: number): void {
    this.#sleepers.set(sleeper, atNs);
    if (atNs < this.#atNs[0]) this.#arm(atNs);
  }

  #ring(): void {
    const nowNs = now();
    let nextNs = (this.#atNs[0] = Infinity);
    for (const [sleeper, atNs] of this.#sleepers) {
      if (atNs > nowNs) {
        nextNs = Math.min(nextNs, atNs);
      } else {
        this.#sleepers.delete(sleeper);
        sleeper.fire();
      }
    }
    if (nextNs < Infinity) this.#arm(nextNs);
  }

  #arm(atNs: number): void {
    this.#atNs[0] = atNs;
    Atomics.add(this.#changes, 0, 1);
    Atomics.notify(this.#changes, 0);
  }
}

let alarm: Alarm | undefined;
