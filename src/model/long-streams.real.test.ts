import { expect, test } from 'vitest';
import { collect } from '../../test/harness.js';
import { chat, data, FORMATS, served } from './server.fixture.js';

function* forEver(opening, event) {
  yield* opening;
  for (;;) yield event;
}

const delta = (delta) => data({ choices: [{ delta }] });
const WORDS = 'and again '.repeat(20);

test.each([
  ...Object.entries(FORMATS).map(([model, { open, text }]) => [model, 'text', open(), text(WORDS)]),
  ['compatible/x', 'reasoning', [], delta({ reasoning_content: WORDS })],
  [
    'compatible/x',
    'arguments',
    [chat.call('grep', {})],
    delta({ tool_calls: [{ index: 0, function: { arguments: WORDS } }] }),
  ],
])('%s: %s without end is cut off, at an unknown cost', async (model, _, opening, event) => {
  const { run, bodies } = await served(model, () => forEver(opening, event));
  expect(await run()).toMatchObject({
    outcome: 'failed',
    resumable: true,
    error: { code: 'incomplete_reply', message: expect.stringContaining('past its ceiling') },
    costUsd: null,
  });
  expect(bodies).toHaveLength(1);
});

test('one event without end is cut off', async () => {
  const env = { LONGHAUL_RETRY_SECS: '0' };
  const { run } = await served('compatible/x', () => forEver(['data: '], 'x'.repeat(2 ** 16)), { env });
  expect(await run()).toMatchObject({ error: { message: expect.stringContaining('64 MB') }, costUsd: null });
});

test('a reply that fills its ceiling a token at a time reaches a reader whole', async () => {
  const words = Array.from({ length: 8192 }, (_, index) => `${index} `);
  const { start } = await served('compatible/x', () => [...words.map(chat.text), ...chat.end()]);
  const events = await collect((await start()).events());
  expect(events.flatMap(({ type, text }) => (type === 'text_delta' ? text : [])).join('')).toBe(words.join(''));
});
