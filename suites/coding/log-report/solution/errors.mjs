import { createInterface } from 'node:readline';

const top = process.argv[2] === '--top' ? process.argv[3] : '3';
if (!/^[1-9]\d*$/.test(top ?? '')) {
  console.error('--top takes a positive whole number.');
  process.exit(2);
}
const counts = new Map();
for await (const line of createInterface({ input: process.stdin })) {
  const path = /^\S+ "[A-Z]+ ([^\s?"]+)\S*" 5\d\d \d+ms$/.exec(line)?.[1];
  if (path) counts.set(path, (counts.get(path) ?? 0) + 1);
}
const ranked = [...counts].sort(([a, inA], [b, inB]) => inB - inA || (a < b ? -1 : 1));
for (const [path, count] of ranked.slice(0, Number(top))) console.log(`${count} ${path}`);
