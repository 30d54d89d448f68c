// kafkajs and platformatic make a request of each call, and leave it to their caller to gather records.
import type { Deliveries, Ticket } from "./deliveries.ts";
import type { Place, Producer } from "./driver.ts";
import type { Entry } from "./pool.ts";

/** Java's names, and its defaults. */
export const BATCHING = {
  "linger.ms": 5,
  "batch.size": 16384,
  "max.request.size": 1048576,
  "max.in.flight.requests.per.connection": 5,
};
const FRAMING_BYTES = 10; // of a record

export interface Sender<Message> {
  /** An idempotent producer of either library has one request in flight. */
  settings: typeof BATCHING & { idempotent: boolean };
  partitions: number;
  messageOf(to: Place, entry: Entry): Message;
  send(messages: Message[]): Promise<unknown>;
}

class Batch<Message> {
  readonly messages: Message[] = [];
  readonly tickets: Ticket[] = [];
  bytes = 0;
  framedBytes = 0;
  hasLingered = false;
  isFull = false;
  timer: NodeJS.Timeout | undefined;
}

/** One call takes the records of all partitions: `batch.size` for each, within `max.request.size`. */
export class Batcher<Message> implements Producer {
  readonly effective: Record<string, unknown>;
  readonly #sender: Sender<Message>;
  readonly #deliveries: Deliveries;
  readonly #mostBytes: number;
  #batch = new Batch<Message>();
  #underWay = 0;

  constructor(sender: Sender<Message>, deliveries: Deliveries, effective: Record<string, unknown>) {
    const { settings, partitions } = sender;
    this.effective = effective;
    this.#sender = sender;
    this.#deliveries = deliveries;
    this.#mostBytes = Math.min(settings["batch.size"] * partitions, settings["max.request.size"]);
  }

  get isGathering(): boolean {
    return this.#batch.messages.length > 0;
  }

  offer(to: Place, entry: Entry, ticket: Ticket | undefined): boolean {
    const framedBytes = entry.size + FRAMING_BYTES + (entry.headers ? headerBytesOf(entry) : 0);
    if (this.#batch.framedBytes > 0 && !this.#makeRoom(framedBytes)) return false;
    const batch = this.#batch;
    if (batch.messages.push(this.#sender.messageOf(to, entry)) === 1) this.#linger(batch);
    if (ticket) batch.tickets.push(ticket);
    batch.bytes += entry.size;
    batch.framedBytes += framedBytes;
    this.#makeRoom(framedBytes); // a batch that is as good as full does not linger
    return true;
  }

  #makeRoom(framedBytes: number): boolean {
    if (this.#batch.framedBytes + framedBytes <= this.#mostBytes) return true;
    this.#batch.isFull = true;
    return this.#sendIfDue();
  }

  #linger(batch: Batch<Message>): void {
    const end = (): void => {
      batch.hasLingered = true;
      this.#sendIfDue();
    };
    const lingerMs = this.#sender.settings["linger.ms"];
    if (lingerMs > 0) batch.timer = setTimeout(end, lingerMs);
    else queueMicrotask(end);
  }

  /** A batch that must wait goes on filling. A full one may wait in the library, which can encode it meanwhile. */
  #sendIfDue(): boolean {
    const batch = this.#batch;
    const { idempotent, "max.in.flight.requests.per.connection": inFlight } = this.#sender.settings;
    const most = idempotent ? (batch.isFull ? 2 : 1) : inFlight;
    if (!(batch.isFull || batch.hasLingered) || this.#underWay >= most) return false;
    clearTimeout(batch.timer);
    this.#batch = new Batch();
    this.#underWay++;
    const { messages, tickets, bytes } = batch;
    const report = this.#report.bind(this, messages.length, bytes, tickets);
    this.#sender.send(messages).then(() => report(undefined), report);
    return true;
  }

  #report(records: number, bytes: number, tickets: Ticket[], error: unknown): void {
    for (const ticket of tickets) this.#deliveries.redeem(ticket, error);
    this.#deliveries.count(records, bytes, error);
    this.#underWay--;
    this.#sendIfDue();
  }
}

function headerBytesOf({ headers = [] }: Entry): number {
  return headers.reduce((sum, [name, value]) => sum + name.length + value.length + 2, 0);
}
