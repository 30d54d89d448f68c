import type { Client, Driver } from "./driver.ts";
import type { Order } from "./job.ts";
import type { Latencies, Tally } from "./latencies.ts";
import type { Fields } from "./wire.ts";

/** The producers or the consumers. */
export interface Role {
  readonly histograms: Record<string, Latencies>;
  readonly tallies: Tally[];
  connect(driver: Driver): Promise<Client[]>;
  handle(order: Order): void;
  /** Comes before `stop`, in a deploy. */
  leave?(): Promise<void>;
  stop(): void;
  isDrained(): boolean;
  counts(): Fields;
}
