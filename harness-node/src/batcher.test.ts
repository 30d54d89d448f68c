import assert from "node:assert/strict";
import { test } from "node:test";
import { Batcher, BATCHING } from "./batcher.ts";
import { nextTurn } from "./clock.ts";
import { Deliveries } from "./deliveries.ts";
import type { Driver } from "./driver.ts";
import { parseJob, PROTOCOL } from "./job.ts";
import { Latencies, Window } from "./latencies.ts";
import { ProducerLoop } from "./producer-loop.ts";

const ENTRY = { key: null, value: Buffer.alloc(90), headers: undefined, size: 90 };

/** Over two partitions, whose calls hold four records. */
function batcherWith(settings: object, inFlight = 5) {
  const calls: { records: number; answer: PromiseWithResolvers<void> }[] = [];
  const deliveries = new Deliveries(new Latencies(new Window()));
  const send = (messages: number[]): Promise<void> => {
    calls.push({ records: messages.length, answer: Promise.withResolvers() });
    return calls[calls.length - 1].answer.promise;
  };
  const wasStored = (partition: number): boolean => partition === 1;
  const all = { ...BATCHING, "batch.size": 200, idempotent: false, ...settings };
  const batcher = new Batcher(
    { settings: all, inFlight, partitions: 2, messageOf: (to) => to.partition, send, wasStored },
    deliveries,
    {},
  );
  const offer = (count: number): number =>
    Array.from({ length: count }).filter(() => batcher.offer({ topic: "t", partition: 0 }, ENTRY, undefined))
      .length;
  return { batcher, calls, deliveries, offer, sizes: () => calls.map(({ records }) => records) };
}

test("a full batch goes at once, and the rest after the linger", (context) => {
  context.mock.timers.enable({ apis: ["setTimeout"] });
  const { offer, sizes } = batcherWith({ "linger.ms": 5 });
  offer(5);
  context.mock.timers.tick(4);
  assert.deepEqual(sizes(), [4]);
  context.mock.timers.tick(1);
  assert.deepEqual(sizes(), [4, 1]);
});

test("unless a study asks for a linger, a record waits for no timer", async (context) => {
  context.mock.timers.enable({ apis: ["setTimeout"] });
  const { offer, sizes } = batcherWith({});
  offer(1);
  await nextTurn();
  assert.deepEqual(sizes(), [1]);
});

test("an idempotent call is answered before the next is made, even a full one", async () => {
  const { calls, offer, sizes } = batcherWith({ idempotent: true });
  assert.equal(offer(20), 8);
  await nextTurn();
  assert.deepEqual(sizes(), [4]);
  calls[0].answer.resolve();
  await nextTurn();
  assert.deepEqual(sizes(), [4, 4]);
});

test("one broker's error fails only the records that no other has stored", async () => {
  const { batcher, calls, deliveries } = batcherWith({});
  for (const partition of [0, 1, 1, 1])
    batcher.offer({ topic: "t", partition }, ENTRY, { dueNs: 0, sequence: 0 });
  calls[0].answer.reject(new Error("not the leader"));
  await nextTurn();
  assert.deepEqual([deliveries.acknowledged, deliveries.failed], [3, 1]);
});

test("buffer.memory bounds a library that has no limit on requests in flight", () => {
  const { offer, sizes } = batcherWith({ "buffer.memory": 1200 }, 2 ** 31 - 1);
  assert.equal(offer(100), 16);
  assert.deepEqual(sizes(), [4, 4, 4]);
});

test("a batch fills while it waits for an answer, and then the queue is full", async () => {
  const { calls, deliveries, offer, sizes } = batcherWith({}, 1);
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

test("an unpaced producer's batches are full, however soon the linger ends", async () => {
  const { batcher, sizes } = batcherWith({ "batch.size": 10_000 });
  const instances = [{ id: 0, first: 0, topics: { t: [0, 1] } }];
  const job = parseJob(JSON.stringify({ type: "job", protocol: PROTOCOL, role: "produce", instances }));
  const latencies = new Latencies(new Window());
  const loop = new ProducerLoop(job, 0, [ENTRY], { ack: latencies, delay: latencies });
  await loop.start({ openProducer: () => Promise.resolve(batcher) } as unknown as Driver);
  loop.schedule({ type: "go", at_ns: 0, rate: null });
  while (sizes().length < 5) await nextTurn();
  assert.deepEqual(sizes(), [200, 200, 200, 200, 200]);
});

test("max.request.size caps a call", () => {
  const { offer, sizes } = batcherWith({ "max.request.size": 250 });
  offer(4);
  assert.deepEqual(sizes(), [2, 2]);
});
