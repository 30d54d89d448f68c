// What a library's driver offers. Each client is returned once it has metadata for its topics.
import type { Commits } from "./commits.ts";
import type { Deliveries, Ticket } from "./deliveries.ts";
import type { Instance, Job } from "./job.ts";
import type { Entry } from "./pool.ts";
import type { Reading } from "./reading.ts";
import type { Forwarded, Place, Position } from "./records.ts";
import type { Seat } from "./seat.ts";

export interface Driver {
  PACKAGE: string;
  versions: Record<string, string>;
  openProducer(job: Job, instance: Instance, deliveries: Deliveries): Promise<Producer>;
  openConsumer(job: Job, instance: Instance): Promise<Consumer>;
}

export interface Client {
  /** The settings in force, without secrets. */
  readonly effective: Record<string, unknown>;
  /** Only for a library whose harness has the feature `reuse`. */
  close?(): Promise<void>;
}

/** A producer's `partition` when the library is to choose. */
export const ANY_PARTITION = -1;

export interface Producer extends Client {
  /** False if its queue is full. Otherwise it tells the Deliveries how the record ended. */
  offer(to: Place, entry: Entry, ticket: Ticket | undefined): boolean;
  /** Whether the harness holds records that it has yet to hand to the library. */
  readonly isGathering?: boolean;
  /** No record comes before then, so a transaction that would be due by then ends now. */
  restUntil?(nextNs: number): void;
  /** Cuts the linger short. */
  flush?(): void;
  /** For a job with transactions, which have been initialised. */
  readonly transactions?: Transactions;
}

export interface Transactions {
  /** Its commit waits for the records by itself. */
  readonly flushes?: boolean;
  begin(): Promise<unknown>;
  /** `member` is the same driver's, and has handed these records over. Each is its partition's last. */
  addOffsets(member: Consumer, records: Forwarded[]): Promise<unknown>;
  commit(): Promise<unknown>;
  abort(): Promise<unknown>;
}

export interface Consumer extends Client {
  readonly seat?: Seat;
  /** Goes back to its group's commits. */
  rewind?(): Promise<void>;
  join(): Promise<void>;
  /** The partitions that its group has given it. */
  owned(): Place[];
  /** Starts to hand over the records from these positions, until the reading is over. */
  read(starts: Position[], reading: Reading): Promise<void>;
  /** Joins its group, and starts to hand over whatever that gives it. */
  subscribe(reading: Reading): Promise<void>;
  /** Follows `subscribe`: finishes the poll that it holds, commits, and leaves its group. */
  leave(commits: Commits): Promise<void>;
  /** Stops fetching. It resolves when no fetch can still be pending, which `waitMs` is enough for. */
  release(waitMs: number): Promise<void>;
}
