// kafkajs and platformatic make a request of each call, and leave it to their caller to gather records.
import type { Deliveries, Ticket } from "./deliveries.ts";
import type { Producer, Transactions } from "./driver.ts";
import type { Place } from "./records.ts";
import type { Entry } from "./pool.ts";

/** By Java's names. Each library.yaml repeats them as `harness_values`. */
export const BATCHING = {
  "linger.ms": 0, // neither library makes a record wait for others
  "batch.size": 16384,
  "max.request.size": 1048576,
  "buffer.memory": 33554432,
};
const FRAMING_BYTES = 10; // of a record

export interface Sender<Message> {
  settings: typeof BATCHING & { idempotent: boolean };
  /** The library's limit on requests in flight. A call makes one request to each broker. */
  inFlight: number;
  partitions: number;
  messageOf(to: Place, entry: Entry): Message;
  send(messages: Message[]): Promise<unknown>;
  close?(): Promise<void>;
  transactions?: Transactions;
  /** For a library whose error tells which of the call's records other brokers did store. */
  wasStored?(message: Message, error: unknown): boolean;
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
  readonly #mostCalls: number;
  #batch = new Batch<Message>();
  #callsUnderWay = 0;
  #bytesUnderWay = 0;

  constructor(sender: Sender<Message>, deliveries: Deliveries, effective: Record<string, unknown>) {
    const { settings, partitions } = sender;
    this.effective = effective;
    this.#sender = sender;
    this.#deliveries = deliveries;
    this.#mostBytes = Math.min(settings["batch.size"] * partitions, settings["max.request.size"]);
    // Both libraries number an idempotent call's records anew after an error, which a second call would upset.
    this.#mostCalls = settings.idempotent ? 1 : sender.inFlight;
  }

  get isGathering(): boolean {
    return this.#batch.messages.length > 0;
  }

  get transactions(): Transactions | undefined {
    return this.#sender.transactions;
  }

  flush(): void {
    if (!this.isGathering) return;
    this.#batch.hasLingered = true;
    this.#sendIfDue();
  }

  async close(): Promise<void> {
    await this.#sender.close?.();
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

  /** A batch that must wait goes on filling. */
  #sendIfDue(): boolean {
    const batch = this.#batch;
    if (!(batch.isFull || batch.hasLingered) || !this.#mayCall(batch)) return false;
    clearTimeout(batch.timer);
    this.#batch = new Batch();
    this.#callsUnderWay++;
    this.#bytesUnderWay += batch.framedBytes;
    const report = this.#report.bind(this, batch);
    this.#sender.send(batch.messages).then(() => report(undefined), report);
    return true;
  }

  #mayCall({ framedBytes }: Batch<Message>): boolean {
    const hasMemory = this.#bytesUnderWay + framedBytes <= this.#sender.settings["buffer.memory"];
    return this.#callsUnderWay === 0 || (this.#callsUnderWay < this.#mostCalls && hasMemory);
  }

  #report({ messages, tickets, bytes, framedBytes }: Batch<Message>, error: unknown): void {
    if (error && tickets.length === messages.length) {
      messages.forEach((message, index) => {
        const own = this.#sender.wasStored?.(message, error) ? undefined : error;
        this.#deliveries.redeem(tickets[index], own);
        this.#deliveries.count(1, Math.round(bytes / messages.length), own);
      });
    } else {
      for (const ticket of tickets) this.#deliveries.redeem(ticket, error);
      this.#deliveries.count(messages.length, bytes, error);
    }
    this.#callsUnderWay--;
    this.#bytesUnderWay -= framedBytes;
    this.#sendIfDue();
  }
}

function headerBytesOf({ headers = [] }: Entry): number {
  return headers.reduce((sum, [name, value]) => sum + name.length + value.length + 2, 0);
}
