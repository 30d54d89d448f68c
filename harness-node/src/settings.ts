// The settings of kafkajs and platformatic, which take typed values and objects where a job has strings.
import type { ConnectionOptions } from "node:tls";
import { requireKnown } from "./job.ts";

const CONNECTION = [
  "bootstrap.servers",
  "groupId",
  "security.protocol",
  "ssl.ca",
  "ssl.certificate",
  "ssl.key",
  "ssl.any.host",
  "sasl.mechanism",
  "sasl.username",
  "sasl.password",
];

export interface Connection {
  brokers: string[];
  tls: ConnectionOptions | undefined;
  sasl: { mechanism: string; username: string; password: string } | undefined;
}

export function connectionOf(settings: Record<string, string>): Connection {
  const tls: ConnectionOptions = {
    ca: settings["ssl.ca"],
    cert: settings["ssl.certificate"],
    key: settings["ssl.key"],
  };
  if (settings["ssl.any.host"] === "true") tls.checkServerIdentity = () => undefined;
  const mechanism = settings["sasl.mechanism"];
  return {
    brokers: settings["bootstrap.servers"].split(",").map((address) => address.trim()),
    tls: settings["security.protocol"]?.endsWith("SSL") ? tls : undefined,
    sasl: mechanism
      ? { mechanism, username: settings["sasl.username"], password: settings["sasl.password"] }
      : undefined,
  };
}

/** The limit on requests in flight also goes by Java's name. */
export function withInFlightAs(name: string, settings: Record<string, string>): Record<string, string> {
  const { "max.in.flight.requests.per.connection": inFlight, ...others } = settings;
  return inFlight ? { ...others, [name]: inFlight } : others;
}

/** The library's own settings over their defaults, whose types they take. `loose` ones can have another. */
export function typedSettings<Usual extends Record<string, unknown>>(
  settings: Record<string, string>,
  usual: Usual,
  loose: string[] = [],
): Usual {
  const own = Object.entries(settings).filter(([name]) => !CONNECTION.includes(name));
  requireKnown(
    "setting",
    own.map(([name]) => name),
    Object.keys(usual),
  );
  const typed = own.map(([name, text]): [string, unknown] => {
    if (typeof usual[name] === "string") return [name, text];
    const value = ["true", "false"].includes(text) ? text === "true" : Number(text);
    if (Number.isNaN(value) || (typeof value !== typeof usual[name] && !loose.includes(name))) {
      throw new Error(`the setting ${name}=${text} must be a ${typeof usual[name]}`);
    }
    return [name, value];
  });
  return { ...usual, ...Object.fromEntries(typed) };
}
