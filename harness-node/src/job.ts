import { readFileSync } from "node:fs";

export const PROTOCOL = 1;

export interface Instance {
  id: number;
  first: number;
  topics: Record<string, number[]>;
  group?: string;
}

export interface Transaction {
  id: string;
  records: number;
  every_ns: number;
  timeout_ms: number;
  abort_share: number;
}

export interface Token {
  value: string;
  expires_ms: number;
  principal: string;
  extensions: Record<string, string>;
}

const USUAL = {
  type: "job",
  protocol: PROTOCOL,
  role: "produce" as "produce" | "consume",
  pool: "",
  settings: {} as Record<string, string>,
  options: {} as { poll_batch?: number; poll_timeout?: number },
  instances: [] as Instance[],
  partitioner: "library" as "library" | "round-robin",
  stamp: "none" as "none" | "prefix" | "header",
  scratch: "",
  commit: "none" as "none" | "sync" | "async",
  null_client: false,
  headers: [] as string[],
  outstanding: 0,
  work_ns: 0,
  sleep_ns: 0,
  audit: false,
  reuse: false,
  token_file: "",
  transaction: undefined as Transaction | undefined,
  output: undefined as { topic: string; settings: Record<string, string> } | undefined,
};
export type Job = typeof USUAL;

export type Offsets = Record<string, Record<number, number>>;
export type Pace = { type: "go"; at_ns: number; rate: number | null; count?: number };
export type PassOrder = { type: "pass"; ends: Offsets; starts?: Offsets; budget_ns: number; digest: boolean };
export type ConsumerOrder =
  { type: "join" } | { type: "go"; offsets: Offsets } | { type: "rest"; wait_ns: number } | PassOrder;
export type Order =
  | Pace
  | ConsumerOrder
  | { type: "measure"; start_ns: number; end_ns: number }
  | { type: "tally" }
  | { type: "reset" }
  | { type: "stop"; deadline_ns: number; leave?: boolean };

/** The newest one for OAUTHBEARER. */
export function tokenOf(job: Job): Token {
  return JSON.parse(readFileSync(job.token_file, "utf8")) as Token;
}

export function transactionalIdOf(job: Job, instance: Instance): string | undefined {
  return job.transaction && `${job.transaction.id}-${instance.id}`;
}

export function requireKnown(what: string, names: string[], known: string[]): void {
  const unknown = names.find((name) => !known.includes(name));
  if (unknown !== undefined) throw new Error(`unknown ${what} ${unknown}; known: ${known.join(", ")}`);
}

export function parseJob(line: string): Job {
  const given = JSON.parse(line) as Partial<Job>;
  requireKnown("job field", Object.keys(given), Object.keys(USUAL));
  const job = { ...USUAL, ...given };
  if (job.protocol !== PROTOCOL)
    throw new Error(`this harness speaks protocol ${PROTOCOL}, not ${job.protocol}`);
  if (job.instances.length === 0) throw new Error("the job has no instances");
  requireKnown("first message", [job.type], ["job"]);
  requireKnown("option", Object.keys(job.options), ["poll_batch", "poll_timeout"]);
  requireKnown("role", [job.role], ["produce", "consume"]);
  requireKnown("partitioner", [job.partitioner], ["round-robin", "library"]);
  requireKnown("stamp", [job.stamp], ["none", "prefix", "header"]);
  requireKnown("commit", [job.commit], ["none", "sync", "async"]);
  return job;
}
