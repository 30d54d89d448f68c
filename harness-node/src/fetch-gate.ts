import type { Reading } from "./reading.ts";

/** Holds a library's fetches between readings, for one that can neither unassign nor be woken from a pause. */
export class FetchGate {
  #reading: Reading | undefined;
  #opening = Promise.withResolvers<void>();
  readonly #pending = new Set<Promise<unknown>>();

  /** The one that is under way. */
  get reading(): Reading | undefined {
    return this.#reading?.isOver ? undefined : this.#reading;
  }

  get opened(): Promise<void> {
    return this.#opening.promise;
  }

  open(reading: Reading): void {
    this.#reading = reading;
    this.letThrough();
  }

  /** The fetches that it holds. Without a reading they get an empty answer. */
  letThrough(): void {
    this.#opening.resolve();
    this.#opening = Promise.withResolvers();
  }

  async track<Answer>(fetch: Promise<Answer>): Promise<Answer> {
    this.#pending.add(fetch);
    try {
      return await fetch;
    } finally {
      this.#pending.delete(fetch);
    }
  }

  async answered(): Promise<void> {
    await Promise.allSettled(this.#pending);
  }
}
