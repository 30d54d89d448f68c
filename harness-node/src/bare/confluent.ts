// The plainest fast loops on Confluent's client.
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import kafka from "@confluentinc/kafka-javascript";
import { job, partitions, type Pass, progress, serve, topic, values } from "./serving.ts";

const producer = job.role === "produce" ? new kafka.Producer({ ...job.settings, dr_cb: true }) : undefined;
const consumer = producer ? undefined : new kafka.KafkaConsumer(job.settings, {});
producer?.on("delivery-report", (error) => error ?? progress.acknowledged++);
consumer?.setDefaultConsumeTimeout(1);
await once((producer ?? consumer!).connect({ topic }), "ready");
// Before the connection, this call crashes the addon.
producer?.setPollInBackground(true);

let next = 0;
function produce(): void {
  try {
    // It serves 100 reports in a turn of the event loop, so a longer run would pile them up.
    for (const end = next + 100; next < end; next++) {
      producer?.produce(topic, next % partitions.length, values[next % values.length]);
    }
    setImmediate(produce);
  } catch {
    producer?.once("delivery-report", () => setImmediate(produce));
  }
}

let current: Pass | undefined;
function read(pass: Pass): void {
  (current = pass).begin();
  consumer?.assign(partitions.map((partition) => ({ topic, partition, offset: 0 })));
  const poll = (): void =>
    consumer?.consume(500, (_error, records) => {
      for (const { value } of records) pass.count(value);
      if (current === pass && pass.records < pass.wanted) poll();
    });
  poll();
}

await serve(produce, read, (ms) => {
  current = undefined;
  consumer?.unassign().consume(500, () => undefined);
  return sleep(ms);
});
