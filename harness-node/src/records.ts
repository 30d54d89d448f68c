// Where a record is, and how a library's records are read.
import type { Header } from "./pool.ts";

export interface Place {
  topic: string;
  partition: number;
}

export interface Position extends Place {
  offset: number;
}

export interface Fetched {
  key?: Buffer | null;
  value?: Buffer | null;
  offset?: number | string | bigint;
}

/** A record that a pipeline has sent on. */
export interface Forwarded extends Position {
  record: unknown;
}

/** How one library's records are read and committed. */
export interface Source<Record extends Fetched> {
  placeOf(record: Record): Place;
  stampOf(record: Record): Buffer | undefined;
  headerCountOf(record: Record): number;
  /** Only for a pipeline. */
  headersOf?(record: Record): Header[] | undefined;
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
