// What became of each record since the last report.

type Range = [instance: number, first: number, count: number];

let ranges: Record<string, Range[]> = {};

export function noteForAudit(outcome: string, instance: number, sequence: number): void {
  const known = (ranges[outcome] ??= []);
  const last = known.at(-1);
  if (last?.[0] === instance && last[1] + last[2] === sequence) last[2]++;
  else known.push([instance, sequence, 1]);
}

export function takeRanges(): Record<string, Range[]> {
  const taken = ranges;
  ranges = {};
  return taken;
}
