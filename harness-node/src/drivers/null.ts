// A client that does nothing, which shows how fast the harness itself can go.
import { nextTurn } from "../clock.ts";
import type { Consumer, Driver } from "../driver.ts";
import type { Source } from "../records.ts";
import type { Entry } from "../pool.ts";
import type { Reading } from "../reading.ts";

const nothing = (): Promise<void> => Promise.resolve();
const source: Source<Entry> = {
  placeOf: () => ({ topic: "", partition: 0 }),
  stampOf: () => undefined,
  headerCountOf: (entry) => entry.headers?.length ?? 0,
  commit: nothing,
};

export function nullDriver({ PACKAGE, versions }: Driver, pool: Entry[]): Driver {
  async function feed(reading: Reading): Promise<void> {
    reading.begin();
    for (let next = 0; !reading.isOver; next %= pool.length) {
      const poll = pool.slice(next, (next += Math.min(reading.pollSize, reading.wanted - reading.records)));
      await reading.take(poll, source);
      await nextTurn();
    }
  }

  const consumer: Consumer = {
    effective: {},
    join: nothing,
    subscribe: nothing,
    leave: nothing,
    release: nothing,
    owned: () => [],
    read: (_starts, reading) => Promise.resolve(void feed(reading)),
  };
  return {
    PACKAGE,
    versions,
    openConsumer: () => Promise.resolve(consumer),
    openProducer: (_job, _instance, deliveries) =>
      Promise.resolve({
        effective: {},
        offer(_to, entry, ticket) {
          if (ticket) deliveries.redeem(ticket);
          deliveries.count(1, entry.size);
          return true;
        },
      }),
  };
}
