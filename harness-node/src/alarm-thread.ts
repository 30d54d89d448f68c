// The other half of clock.ts's Alarm: rings once for each time that it is set.
import { parentPort, workerData } from "node:worker_threads";
import { now } from "./clock.ts";

const atNs = new Float64Array(workerData as SharedArrayBuffer, 0, 1);
const changes = new Int32Array(workerData as SharedArrayBuffer, 8, 1);
for (;;) {
  const seen = Atomics.load(changes, 0);
  const leftMs = (atNs[0] - now()) / 1e6;
  if (leftMs <= 0) parentPort?.postMessage(null);
  Atomics.wait(changes, 0, seen, leftMs > 0 ? leftMs : Infinity);
}
