// usage: main.js DRIVER. Serves one job on the library of drivers/DRIVER.
import { Console } from "node:console";
import { createInterface } from "node:readline";
import type { Driver } from "./driver.ts";
import { type Order, parseJob } from "./job.ts";
import { Session } from "./session.ts";
import { fail, quit } from "./wire.ts";

globalThis.console = new Console(process.stderr); // libraries log to standard output
process.on("uncaughtException", fail);

const driver = (await import(`./drivers/${process.argv[2]}.js`)) as Driver;
let session: Session | undefined;
createInterface({ input: process.stdin })
  .on("line", (line) => {
    if (session) {
      session.handle(JSON.parse(line) as Order);
    } else {
      session = new Session(driver, parseJob(line));
      void session.start();
    }
  })
  .on("close", () => quit(0));
