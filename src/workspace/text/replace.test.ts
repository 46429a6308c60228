import fc from 'fast-check';
import { expect, test } from 'vitest';
import { findReplacement, replaceText } from './replace.js';

const SEEDED = { seed: 1, numRuns: 1000 };
const textOf = (units, minLength = 0) => fc.string({ unit: fc.constantFrom(...units), minLength, maxLength: 12 });
const mixed = textOf(['a', '$&', '😀', '\n', '\r\n']);
const toLf = (text) => text.replaceAll('\r\n', '\n');

test('nothing outside the match changes, whatever the line ends', () => {
  fc.assert(
    fc.property(mixed, mixed, mixed, mixed, (before, inside, after, replacement) => {
      const text = replaceText(`${before}<${inside}>${after}`, `<${toLf(inside)}>`, `(${replacement})`, false);
      const [start, middle, end] = text.split(/[()]/);
      expect([start, toLf(middle), end]).toEqual([before, toLf(replacement), after]);
    }),
    SEEDED,
  );
});

test('replacing all agrees with split and join, in LF and in CRLF', () => {
  const units = ['a', 'b', '$1', '\n'];
  const needles = textOf(units, 1).map((text) => text.slice(0, 2));
  fc.assert(
    fc.property(textOf(units), needles, textOf(units), fc.constantFrom('\n', '\r\n'), (body, from, to, ending) => {
      const [text, saved] = [`${body}\n`, (plain) => plain.replaceAll('\n', ending)];
      const parts = text.split(from);
      expect(replaceText(saved(text), from, to, true)).toBe(parts.length > 1 ? saved(parts.join(to)) : undefined);
    }),
    SEEDED,
  );
});

test('a long text is edited as a short one is, wherever its batches end', () => {
  for (const start of ['', 'b', 'bb'])
    expect(replaceText(start + 'a\r\n'.repeat(50_000), 'a\n', 'c\n', true)).toBe(start + 'c\r\n'.repeat(50_000));
});

test('matches that overlap are ambiguous', () => {
  expect(findReplacement('aaa', 'aa', 'b', false)).toEqual({ type: 'ambiguous', count: 2 });
});

test('only an edit that is about line ends changes them', () => {
  expect(replaceText('a\r\nb\r\n', '\r\n', '\n', true)).toBe('a\nb\n');
  expect(replaceText('a\r\nb\r\n', 'a\nb', 'a\nb', false)).toBe('a\r\nb\r\n');
});
