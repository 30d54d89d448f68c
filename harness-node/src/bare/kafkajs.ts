// The plainest fast loops on kafkajs.
import { randomUUID } from "node:crypto";
import kafkajs, { type Consumer } from "kafkajs";
import { brokers, job, type Pass, sendArrays, serve, topic } from "./serving.ts";

const kafka = new kafkajs.Kafka({ brokers, logLevel: kafkajs.logLevel.WARN });
const producer = kafka.producer();
if (job.role === "produce") await producer.connect();
let consumer: Consumer | undefined;

async function read(pass: Pass): Promise<void> {
  consumer = kafka.consumer({ groupId: randomUUID(), maxWaitTimeInMs: Number(job.settings.maxWaitTimeInMs) });
  consumer.on(consumer.events.FETCH_START, () => pass.begin());
  await consumer.connect();
  await consumer.subscribe({ topic, fromBeginning: true });
  await consumer.run({
    autoCommit: false,
    eachBatch: ({ batch }) => Promise.resolve(batch.messages.forEach(({ value }) => pass.count(value))),
  });
}

const produce = (): void =>
  sendArrays(
    (value, partition) => ({ value, partition }),
    (messages) => producer.send({ topic, messages, acks: 1 }),
  );
await serve(produce, read, () => consumer?.disconnect());
