import fc from 'fast-check';
import { expect, test } from 'vitest';
import { splitLines } from '../../core/index.js';
import { readLineRange } from './lines.js';

test('an excerpt is the lines that it says it is, and as many of those asked for as fit', async () => {
  const small = fc.integer({ min: 1, max: 12 });
  const ranges = fc.record({ offset: small, limit: small, fromEnd: fc.boolean(), maxChars: small });
  const texts = fc.string({ unit: fc.constantFrom('a', 'é', '😀', 'long', '\n', '\r\n'), maxLength: 30, size: 'max' });
  await fc.assert(
    fc.asyncProperty(texts, ranges, async (text, range) => {
      const { offset, limit, fromEnd, maxChars } = range;
      const lines = splitLines(text.replaceAll('\r\n', '\n'));
      const wanted = fromEnd ? lines.slice(-limit) : lines.slice(offset - 1, offset - 1 + limit);
      while (wanted.length > 1 && wanted.join('').length > maxChars) wanted.splice(fromEnd ? 0 : -1, 1);
      const from = fromEnd ? lines.length - wanted.length + 1 : offset;
      expect(await readLineRange({ bytes: Buffer.from(text) }, range, new AbortController().signal)).toMatchObject({
        text: wanted
          .join('')
          .slice(0, maxChars)
          .replace(/\p{Cs}$/u, ''),
        from,
        to: from + wanted.length - 1,
        total: lines.length,
        cutLine: wanted.join('').length > maxChars,
      });
    }),
    { seed: 1, numRuns: 2000 },
  );
});
