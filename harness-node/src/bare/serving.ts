// Just enough of the protocol to measure a library's plainest loops, which `make bench` holds the harness against.
import { Console } from "node:console";
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { now } from "../clock.ts";
import { type Order, parseJob } from "../job.ts";
import { parsePool } from "../pool.ts";
import { send } from "../wire.ts";

globalThis.console = new Console(process.stderr);
const lines = createInterface({ input: process.stdin })[Symbol.asyncIterator]();

export const job = parseJob((await lines.next()).value as string);
export const [[topic, partitions]] = Object.entries(job.instances[0].topics);
export const values =
  job.role === "produce" ? parsePool(readFileSync(job.pool), []).map((each) => each.value) : [];
export const brokers = job.settings["bootstrap.servers"].split(",");
export const progress = { acknowledged: 0 };

export class Pass {
  startNs = 0;
  records = 0;
  bytes = 0;
  readonly wanted: number;
  readonly end = Promise.withResolvers<void>();
  readonly #budgetMs: number;

  constructor(wanted: number, budgetMs: number) {
    [this.wanted, this.#budgetMs] = [wanted, budgetMs];
  }

  begin(): void {
    if (!this.startNs) setTimeout(this.end.resolve, this.#budgetMs);
    this.startNs ||= now();
  }

  count(value: Buffer | null): void {
    this.bytes += value?.length ?? 0;
    if (++this.records === this.wanted) this.end.resolve();
  }
}

/** Five senders, each of which awaits calls of as many records as the harness gathers. */
export function sendArrays<Message>(
  messageOf: (value: Buffer, partition: number) => Message,
  sendAll: (messages: Message[]) => Promise<unknown>,
): void {
  const length = Math.floor(
    Math.min(Number(job.settings["batch.size"]) * partitions.length, 1 << 20) / (values[0].length + 10),
  );
  let next = 0;
  const keepSending = async (): Promise<never> => {
    for (;;) {
      const messages: Message[] = [];
      for (; messages.length < length; next++)
        messages.push(messageOf(values[next % values.length], next % partitions.length));
      await sendAll(messages);
      progress.acknowledged += length;
    }
  };
  for (let sender = 0; sender < 5; sender++) void keepSending();
}

export async function serve(
  produce: () => unknown,
  read: (pass: Pass) => unknown,
  rest: (ms: number) => unknown,
): Promise<never> {
  const report = (type: string): void =>
    send(type, { ...progress, at_ns: now(), protocol: 1, effective: type === "hello" ? job.settings : {} });
  report("hello");
  setInterval(report, 100, "tick");
  for await (const line of lines) {
    const order = JSON.parse(line) as Order;
    if (order.type === "stop") break;
    if (order.type === "go") produce();
    if (order.type === "rest") {
      await rest(order.wait_ns / 1e6);
      send("rested");
    }
    if (order.type === "pass") {
      const pass = new Pass(
        Object.values(order.ends[topic]).reduce((sum, end) => sum + end),
        order.budget_ns / 1e6,
      );
      void read(pass);
      await pass.end.promise;
      send("passed", { start_ns: pass.startNs, end_ns: now(), records: pass.records, bytes: pass.bytes });
    }
  }
  report("done");
  process.exit(0);
}
