import { writeSync } from "node:fs";

export type Fields = Record<string, unknown>;

export function send(type: string, fields: Fields = {}): void {
  let rest = Buffer.from(`${JSON.stringify({ type, ...fields })}\n`);
  while (rest.length > 0) rest = rest.subarray(writeSome(rest));
}

/** A library can make the pipe non-blocking, and a busy orchestrator can let it fill. */
function writeSome(bytes: Buffer): number {
  try {
    return writeSync(1, bytes);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "EAGAIN") throw error;
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1);
    return 0;
  }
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
