// usage: main.js DRIVER. Serves jobs on the library of drivers/DRIVER.
import { Console } from "node:console";
import { createInterface } from "node:readline";
import type { Driver } from "./driver.ts";
import { type Order, parseJob } from "./job.ts";
import { collectGarbage } from "./runtime.ts";
import { Session } from "./session.ts";
import { fail, quit, send } from "./wire.ts";

globalThis.console = new Console(process.stderr); // libraries log to standard output
process.on("uncaughtException", fail);

const driver = (await import(`./drivers/${process.argv[2]}.js`)) as Driver;
let session: Session | undefined;
createInterface({ input: process.stdin })
  .on("line", (line) => {
    const order = session && (JSON.parse(line) as Order);
    if (order?.type === "reset") {
      void reset();
    } else if (order) {
      session?.handle(order);
    } else {
      session = new Session(driver, parseJob(line));
      void session.start();
    }
  })
  .on("close", () => quit(0));

async function reset(): Promise<void> {
  await session?.close();
  session = undefined;
  collectGarbage(); // the next job must not pay for this one's
  send("idle");
}
