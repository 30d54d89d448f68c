import { createHash } from "node:crypto";

export const TIMED_EVERY = 61; // unpaced records
const RUN_BYTES = 1 << 20;

export type Header = [name: string, value: Buffer];

export interface Entry {
  key: Buffer | null;
  value: Buffer;
  headers: Header[] | undefined;
  /** Of key and value. */
  size: number;
}

export function parsePool(file: Buffer, headerNames: string[]): Entry[] {
  let at = 0;
  const field = (): Buffer | null => {
    const length = at + 4 <= file.length ? file.readInt32BE(at) : Infinity;
    if (length < -1 || (at += 4) + length > file.length) throw new Error("the pool is cut short or damaged");
    return length < 0 ? null : file.subarray(at, (at += length));
  };
  const bytes = (): Buffer => field() ?? Buffer.alloc(0);
  const pool: Entry[] = [];
  do {
    const [key, value] = [field(), bytes()];
    const headers = headerNames.length > 0 ? headerNames.map((name): Header => [name, bytes()]) : undefined;
    pool.push({ key, value, headers, size: (key?.length ?? 0) + value.length });
  } while (at < file.length);
  return pool;
}

export function sha256Of(pool: Entry[]): string {
  const [digest, length] = [createHash("sha256"), Buffer.alloc(4)];
  const add = (field: Buffer | null): void => {
    length.writeInt32BE(field?.length ?? -1);
    digest.update(length);
    if (field) digest.update(field);
  };
  for (const { key, value, headers } of pool) {
    add(key);
    add(value);
    headers?.forEach((header) => add(header[1]));
  }
  return digest.digest("hex");
}

/** The most records that a producer sends before it serves the library. */
export function runLengthOf(pool: Entry[]): number {
  const bytes = pool.reduce((sum, entry) => sum + entry.value.length, 0);
  return Math.min(TIMED_EVERY, Math.max(1, Math.floor((RUN_BYTES * pool.length) / bytes)));
}
