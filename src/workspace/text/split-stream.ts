import type { Readable } from 'node:stream';

/** Splits at the character `end` alone, where `readline` would also split at CR and at Unicode's line separators. */
export async function* recordsIn(stream: Readable, end: string, encoding: BufferEncoding): AsyncGenerator<string> {
  let rest = '';
  for await (const chunk of stream.setEncoding(encoding)) {
    const records = String(chunk).split(end);
    records[0] = rest + (records[0] ?? '');
    rest = records.pop() ?? '';
    yield* records;
  }
}
