import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Command } from './command.js';

const MB = 2 ** 20;
const GAP = /\n\[(\d+) characters were not kept\. .*\]\n/;

function printing(text, pieceBytes = 65_536) {
  const [command, bytes] = [new Command(() => {}), Buffer.from(text)];
  for (let at = 0; at < bytes.length; at += pieceBytes) command.receive(bytes.subarray(at, at + pieceBytes));
  return command;
}

test('output is whole wherever it is split and whenever it is read', () => {
  const pieces = fc.array(fc.tuple(fc.integer({ min: 1, max: 5 }), fc.boolean()), { minLength: 40 });
  const texts = fc.string({ unit: fc.constantFrom('a', 'é', '漢', '😀', '\n') });
  const property = fc.property(texts, pieces, (text, steps) => {
    const command = new Command(() => {});
    let [rest, read, watched] = [Buffer.from(text), '', ''];
    command.watch((piece) => (watched += piece));
    for (const [length, reads] of steps) {
      command.receive(rest.subarray(0, length));
      rest = rest.subarray(length);
      if (reads) read += command.take();
    }
    expect([read + command.take(), watched]).toEqual([text, text]);
  });
  fc.assert(property, { seed: 1 });
});

test('4 MB is kept whole, and of more both ends are, in whole characters and with a true count', () => {
  const whole = 'x'.repeat(4 * MB);
  expect(printing(whole).take() === whole).toBe(true);
  const text = `first${'漢'.repeat(3 * MB)}last!`;
  const [head, dropped, tail] = printing(text, 50_001).take().split(GAP);
  expect([/^first漢+$/.test(head), /^漢+last!$/.test(tail)]).toEqual([true, true]);
  expect(head.length + Number(dropped) + tail.length).toBe(text.length);
  expect(Buffer.byteLength(head + tail)).toBeLessThanOrEqual(MB / 2);
});

test('commands that nobody reads share one bound, and a quiet one loses nothing', () => {
  const quiet = printing('q'.repeat(20_000));
  const loud = Array.from({ length: 30 }, () => printing(`first${'x'.repeat(3 * MB)}last`));
  const kept = loud.map((command) => command.take());
  expect(kept.reduce((sum, text) => sum + text.length, 0)).toBeLessThan(25 * MB);
  expect(kept.every((text) => text.startsWith('first') && text.endsWith('last'))).toBe(true);
  expect(quiet.take()).toBe('q'.repeat(20_000));
});

test('output that is forwarded is held once', () => {
  const [inner, outer] = [new Command(() => {}), new Command(() => {})];
  inner.forwardTo(outer);
  inner.receive(Buffer.from('once'));
  expect([inner.take(), outer.take()]).toEqual(['', 'once']);
});
