import assert from "node:assert/strict";
import { test } from "node:test";
import { Batcher, BATCHING } from "./batcher.ts";
import { nextTurn } from "./clock.ts";
import { Deliveries } from "./deliveries.ts";
import { Latencies, Window } from "./latencies.ts";

const ENTRY = { key: null, value: Buffer.alloc(90), headers: undefined, size: 90 };

/** Over two partitions, whose calls hold four records. */
function batcherWith(settings: object) {
  const calls: { records: number; answer: PromiseWithResolvers<void> }[] = [];
  const deliveries = new Deliveries(new Latencies(new Window()));
  const send = (messages: number[]): Promise<void> => {
    calls.push({ records: messages.length, answer: Promise.withResolvers() });
    return calls[calls.length - 1].answer.promise;
  };
  const all = { ...BATCHING, "batch.size": 200, idempotent: false, ...settings };
  const batcher = new Batcher({ settings: all, partitions: 2, messageOf: () => 0, send }, deliveries, {});
  const offer = (count: number): number =>
    Array.from({ length: count }).filter(() => batcher.offer({ topic: "t", partition: 0 }, ENTRY, undefined))
      .length;
  return { calls, deliveries, offer, sizes: () => calls.map(({ records }) => records) };
}

test("a full batch goes at once, and the rest after the linger", (context) => {
  context.mock.timers.enable({ apis: ["setTimeout"] });
  const { offer, sizes } = batcherWith({});
  offer(5);
  context.mock.timers.tick(4);
  assert.deepEqual(sizes(), [4]);
  context.mock.timers.tick(1);
  assert.deepEqual(sizes(), [4, 1]);
});

test("a batch fills while it waits for an answer, and then the queue is full", async () => {
  const { calls, deliveries, offer, sizes } = batcherWith({
    "linger.ms": 0,
    "max.in.flight.requests.per.connection": 1,
  });
  offer(1);
  await nextTurn();
  assert.equal(offer(9), 4);
  calls[0].answer.reject(new Error("refused"));
  await nextTurn();
  calls[1].answer.resolve();
  await nextTurn();
  assert.deepEqual(sizes(), [1, 4]);
  const { failed, firstError, acknowledged, bytes } = deliveries;
  assert.deepEqual([failed, firstError, acknowledged, bytes], [1, "refused", 4, 360]);
});

test("max.request.size caps a call", () => {
  const { offer, sizes } = batcherWith({ "max.request.size": 250 });
  offer(4);
  assert.deepEqual(sizes(), [2, 2]);
});
