const HOUR_US = 3_600_000_000;
const EXACT_BITS = 11;

export type Histogram = [microseconds: number, count: number][];

export class Window {
  startNs = 0;
  endNs = 0;
}

/** Which of the window's records an instance has seen. */
export class Tally {
  count = 0;
  sequenceSum = 0n;

  add(sequence: number): void {
    this.count++;
    this.sequenceSum += BigInt(sequence);
  }
}

export class Latencies {
  readonly #window: Window;
  readonly #recent = new Map<number, number>();
  readonly #ofWindow = new Map<number, number>();

  constructor(window: Window) {
    this.#window = window;
  }

  /** Says whether the record belongs to the window. */
  record(dueNs: number, nowNs: number): boolean {
    const micros = Math.min(Math.max(Math.floor((nowNs - dueNs) / 1000), 0), HOUR_US);
    const bucket = (micros | ((1 << Math.max(0, 32 - Math.clz32(micros) - EXACT_BITS)) - 1)) >>> 0;
    this.#recent.set(bucket, (this.#recent.get(bucket) ?? 0) + 1);
    if (dueNs < this.#window.startNs || dueNs >= this.#window.endNs) return false;
    this.#ofWindow.set(bucket, (this.#ofWindow.get(bucket) ?? 0) + 1);
    return true;
  }

  takeRecent(): Histogram {
    const taken = sorted(this.#recent);
    this.#recent.clear();
    return taken;
  }

  whole(): Histogram {
    return sorted(this.#ofWindow);
  }
}

function sorted(buckets: Map<number, number>): Histogram {
  return [...buckets].sort((one, other) => one[0] - other[0]);
}
