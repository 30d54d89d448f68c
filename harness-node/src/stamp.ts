import type { Job } from "./job.ts";
import type { Entry } from "./pool.ts";

export const STAMP_BYTES = 16;
export const STAMP_HEADER = "fl";
export const WORD = 2 ** 32;

/** Makes new bytes, since a library may keep what it is given. */
export function stamped(
  plain: Entry,
  where: Job["stamp"],
  dueNs: number,
  id: number,
  sequence: number,
): Entry {
  const stamp = where === "prefix" ? Buffer.from(plain.value) : Buffer.allocUnsafe(STAMP_BYTES);
  stamp.writeUInt32BE(Math.floor(dueNs / WORD), 0);
  stamp.writeUInt32BE(dueNs % WORD, 4);
  stamp.writeUInt32BE(id, 8);
  stamp.writeUInt32BE(sequence % WORD, 12);
  const { key, value, headers, size } = plain;
  if (where === "prefix") return { key, value: stamp, headers, size };
  return { key, value, headers: [...(headers ?? []), [STAMP_HEADER, stamp]], size };
}

export const dueNsOf = (stamp: Buffer): number => stamp.readUInt32BE(0) * WORD + stamp.readUInt32BE(4);
export const instanceOf = (stamp: Buffer): number => stamp.readUInt32BE(8);
export const sequenceOf = (stamp: Buffer): number => stamp.readUInt32BE(12);
