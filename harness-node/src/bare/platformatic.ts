// The plainest fast loops on platformatic's client.
import { randomUUID } from "node:crypto";
import { Consumer, type MessagesStream, Producer } from "@platformatic/kafka";
import { brokers, job, type Pass, sendArrays, serve, topic } from "./serving.ts";

const options = { clientId: "bare", bootstrapBrokers: brokers };
const producer = new Producer({ ...options });
const consumer = new Consumer({
  ...options,
  groupId: randomUUID(),
  maxWaitTime: Number(job.settings.maxWaitTime ?? 0),
});
let stream: MessagesStream<Buffer, Buffer, Buffer, Buffer> | undefined;

async function read(pass: Pass): Promise<void> {
  stream = await consumer.consume({ topics: [topic], mode: "earliest", autocommit: false });
  stream.once("offsets", () => pass.begin()).on("data", ({ value }) => pass.count(value));
}

const produce = (): void =>
  sendArrays(
    (value, partition) => ({ topic, value, partition }),
    (messages) => producer.send({ messages, acks: 1 }),
  );
await serve(produce, read, () => stream?.close());
