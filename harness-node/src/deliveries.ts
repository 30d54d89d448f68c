import { noteForAudit } from "./audit.ts";
import { now } from "./clock.ts";
import type { Latencies } from "./latencies.ts";
import { describe } from "./wire.ts";

/** Goes with a record that is timed or audited. */
export interface Ticket {
  dueNs: number;
  sequence: number;
}

/** Counts one instance's delivery reports. */
export class Deliveries {
  acknowledged = 0;
  failed = 0;
  bytes = 0;
  firstError: string | undefined;
  /** Set while the producer waits for a report. */
  onReport: (() => void) | undefined;
  readonly #latencies: Latencies;
  readonly #auditedAs: number | undefined;

  constructor(latencies: Latencies, auditedAs?: number) {
    this.#latencies = latencies;
    this.#auditedAs = auditedAs;
  }

  /** Comes before its record's `count`. */
  redeem(ticket: Ticket, error?: unknown): void {
    if (!error) this.#latencies.record(ticket.dueNs, now());
    if (this.#auditedAs !== undefined) {
      noteForAudit(error ? `failed: ${describe(error)}` : "acknowledged", this.#auditedAs, ticket.sequence);
    }
  }

  count(records: number, bytes: number, error?: unknown): void {
    if (error) {
      this.failed += records;
      this.firstError ??= describe(error);
    } else {
      this.acknowledged += records;
      this.bytes += bytes;
    }
    this.onReport?.();
  }
}
