// The binding cannot dump a client's settings, but it carries librdkafka's own table of them.

const SECRET = /password|passphrase|secret|\.pem$|ssl\.key\.|private\.key|sasl\.username|bearer\.config/;
const ADDRESS = /^(bootstrap\.servers|metadata\.broker\.list)$/;

/** The given settings over the defaults in CONFIGURATION.md, each by its main name. */
export function settingsInForce(
  table: string,
  role: string,
  given: Record<string, string>,
): Record<string, string> {
  const [found, mainNames] = [new Map<string, string>(), new Map<string, string>()];
  for (const row of table.split("\n")) {
    const [name, side, , usual, , description] = row.split("|").map((cell) => cell.trim());
    if (side !== "*" && side !== role[0].toUpperCase()) continue;
    const alias = /^Alias for `(.+?)`/.exec(description);
    if (alias) mainNames.set(name, alias[1]);
    else if (usual && !found.has(name)) found.set(name, usual); // the client's comes before the topic's
  }
  for (const [name, value] of Object.entries(given)) found.set(mainNames.get(name) ?? name, value);
  return Object.fromEntries(found.entries().filter(([name]) => !SECRET.test(name) && !ADDRESS.test(name)));
}
