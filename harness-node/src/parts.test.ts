import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { test } from "node:test";
import { noteForAudit, takeRanges } from "./audit.ts";
import { lastOfEach } from "./records.ts";
import { Latencies, Window } from "./latencies.ts";
import { settingsInForce } from "./librdkafka.ts";
import { parsePool, sha256Of } from "./pool.ts";
import { typedSettings } from "./settings.ts";
import { dueNsOf, instanceOf, sequenceOf, stamped } from "./stamp.ts";

function framed(...fields: (string | null)[]): Buffer {
  return Buffer.concat(
    fields.flatMap((field) => {
      const length = Buffer.alloc(4);
      length.writeInt32BE(field?.length ?? -1);
      return [length, Buffer.from(field ?? "")];
    }),
  );
}

test("a pool's hash is its file's, and a cut file is refused", () => {
  const file = framed(null, "first", "h", "", "second", "");
  assert.equal(sha256Of(parsePool(file, ["name"])), createHash("sha256").update(file).digest("hex"));
  for (const length of [0, 3, 9, file.length - 1]) {
    assert.throws(() => parsePool(file.subarray(0, length), ["name"]), /cut short/);
  }
});

test("buckets are HdrHistogram's, and the window is half open", () => {
  const latencies = new Latencies(Object.assign(new Window(), { startNs: 10, endNs: 20 }));
  for (const micros of [-5, 2047, 2048, 1_000_000, 9e9]) latencies.record(10, 10 + micros * 1000);
  assert.deepEqual([latencies.record(9, 9), latencies.record(20, 20)], [false, false]);
  assert.deepEqual(
    latencies.whole().map(([bucket]) => bucket),
    [0, 2047, 2049, 1_000_447, 3_600_809_983],
  );
});

test("a stamp is read back, and leaves the pool as it was", () => {
  const [plain] = parsePool(framed(null, "x".repeat(20)), []);
  const { value } = stamped(plain, "prefix", 2 ** 52 + 1, 7, 2 ** 32 + 3);
  assert.deepEqual([dueNsOf(value), instanceOf(value), sequenceOf(value)], [2 ** 52 + 1, 7, 3]);
  assert.equal(plain.value.toString(), "x".repeat(20));
});

test("a record that arrives twice is named twice", () => {
  for (const sequence of [4, 5, 5, 6]) noteForAudit("received", 1, sequence);
  assert.deepEqual(takeRanges(), {
    received: [
      [1, 4, 2],
      [1, 5, 2],
    ],
  });
  assert.deepEqual(takeRanges(), {});
});

test("a commit names the last record of each partition", () => {
  const poll = [0, 1, 1, 0].map((partition, offset) => ({ topic: "t", partition, offset }));
  assert.deepEqual(
    lastOfEach(poll).map(({ offset }) => offset),
    [3, 2],
  );
});

test("a setting takes its default's type, and a wrong one is named", () => {
  const usual = { size: 1, on: false, codec: "none" };
  assert.deepEqual(typedSettings({ size: "5", "ssl.key": "secret" }, usual), { ...usual, size: 5 });
  assert.throws(() => typedSettings({ sise: "5" }, usual), /unknown setting sise/);
  assert.throws(() => typedSettings({ on: "1" }, usual), /on=1 must be a boolean/);
});

test("librdkafka's settings have their main names, and no secret", () => {
  const table = [
    "wait | P | 0 .. 9 | 5 | high | The wait.",
    "linger | P | 0 .. 9 | 5 | high | Alias for `wait`: The wait.",
    "codec | * | a, b | a | low | The client's.",
    "codec | P | a, b | inherit | low | The topic's.",
    "crcs | C | true, false | false | low | A consumer's.",
  ].join("\n");
  assert.deepEqual(settingsInForce(table, "produce", { linger: "2", "sasl.password": "x" }), {
    wait: "2",
    codec: "a",
  });
});
