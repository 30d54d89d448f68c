// What a library's driver offers. Each client is returned once it has metadata for its topics.
import type { Deliveries, Ticket } from "./deliveries.ts";
import type { Instance, Job } from "./job.ts";
import type { Entry } from "./pool.ts";
import type { Reading } from "./reading.ts";
import type { Seat } from "./seat.ts";

export interface Driver {
  versions: Record<string, string>;
  openProducer(job: Job, instance: Instance, deliveries: Deliveries): Promise<Producer>;
  openConsumer(job: Job, instance: Instance): Promise<Consumer>;
}

export interface Client {
  /** The settings in force, without secrets. */
  readonly effective: Record<string, unknown>;
}

export interface Place {
  topic: string;
  partition: number;
}

export interface Position extends Place {
  offset: number;
}

/** A producer's `partition` when the library is to choose. */
export const ANY_PARTITION = -1;

export interface Producer extends Client {
  /** False if its queue is full. Otherwise it tells the Deliveries how the record ended. */
  offer(to: Place, entry: Entry, ticket: Ticket | undefined): boolean;
  /** Whether the harness holds records that it has yet to hand to the library. */
  readonly isGathering?: boolean;
}

export interface Consumer extends Client {
  readonly seat?: Seat;
  join(): Promise<void>;
  /** The partitions that its group has given it. */
  owned(): Place[];
  /** Starts to hand over the records from these positions, until the reading is over. */
  read(starts: Position[], reading: Reading): Promise<void>;
  /** Joins its group, and starts to hand over whatever that gives it. */
  subscribe(reading: Reading): Promise<void>;
  /** Stops fetching. It resolves when no fetch can still be pending, which `waitMs` is enough for. */
  release(waitMs: number): Promise<void>;
}

export interface Fetched {
  key?: Buffer | null;
  value?: Buffer | null;
}

/** How one library's records are read and committed. */
export interface Source<Record extends Fetched> {
  placeOf(record: Record): Place;
  stampOf(record: Record): Buffer | undefined;
  headerCountOf(record: Record): number;
  /** Resolves with the broker's answer. */
  commit(poll: Record[]): Promise<unknown>;
}

export function placesOf(topics: Record<string, number[]>): Place[] {
  return Object.entries(topics).flatMap(([topic, numbers]) =>
    numbers.map((partition) => ({ topic, partition })),
  );
}

/** The last record of each partition. */
export function lastOfEach<Record extends Place>(poll: Record[]): Record[] {
  const found = new Map<string, Record>();
  poll.forEach((record, index) => {
    const next = poll.at(index + 1);
    if (next?.partition !== record.partition || next.topic !== record.topic) {
      found.set(`${record.partition} ${record.topic}`, record);
    }
  });
  return [...found.values()];
}
