import { writeSync } from "node:fs";

export type Fields = Record<string, unknown>;

export function send(type: string, fields: Fields = {}): void {
  let rest = Buffer.from(`${JSON.stringify({ type, ...fields })}\n`);
  while (rest.length > 0) rest = rest.subarray(writeSync(1, rest));
}

/** Closes no client: that could wait for a broker that is gone, or leave a group. */
export function quit(code: number): never {
  process.exit(code);
}

export function describe(error: unknown): string {
  if (error instanceof AggregateError && error.errors.length > 0) return describe(error.errors.at(-1));
  if (!(error instanceof Object && "message" in error)) return String(error);
  const cause = "cause" in error && error.cause ? describe(error.cause) : "";
  return String(error.message).includes(cause) ? String(error.message) : `${String(error.message)}: ${cause}`;
}

export function fail(error: unknown): never {
  console.error(error);
  send("error", { message: describe(error) });
  quit(1);
}
