// What V8 does beside the application.
import { PerformanceObserver } from "node:perf_hooks";
import { getHeapSpaceStatistics, setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";

let pausedMs = 0;
new PerformanceObserver((found) => {
  for (const entry of found.getEntries()) pausedMs += entry.duration;
}).observe({ entryTypes: ["gc"] });

export function gcNs(): number {
  return Math.round(pausedMs * 1e6);
}

let collect: (() => void) | undefined;

export function collectGarbage(): void {
  if (!collect) setFlagsFromString("--expose-gc");
  (collect ??= runInNewContext("gc") as () => void)();
}

let codeBytes = 0;
let compiled = 0;

/** The growth of the heap's code spaces, which shrink again when old code is collected. */
export function compiledBytes(): number {
  const spaces = getHeapSpaceStatistics().filter((space) => space.space_name.startsWith("code_"));
  const used = spaces.reduce((sum, space) => sum + space.space_used_size, 0);
  compiled += Math.max(0, used - codeBytes);
  codeBytes = used;
  return compiled;
}

export function threadCpuNs(): number {
  process.cpuUsage(); // only this call makes the kernel bring the running thread's time up to date
  const { user, system } = process.threadCpuUsage();
  return (user + system) * 1000;
}
