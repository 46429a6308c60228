// Invariants over seeded random histories, judged only by what the provider receives.
import { join } from 'node:path';
import { applyPatch } from 'diff';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { agent, asksForSummary, collect, OPUS, put } from '../../test/harness.js';
import { defineTool } from '../index.js';
import { entriesOf, SqliteJournal } from '../journal/index.js';
import { createRuntime } from '../runtime/runtime.js';
import { fakeClock } from '../testing/index.js';

const path = fc.constantFrom('a', 'b', 'c');
const named = (name, input) => fc.record({ name: fc.constant(name), input: fc.record(input) });
const anyCall = fc.oneof(
  { weight: 5, arbitrary: named('read_file', { path }) },
  named('read_file', { path, offset: fc.constantFrom(1, 20), limit: fc.constantFrom(10, 40) }),
  named('write_file', { path: fc.constant('out'), content: fc.lorem({ maxCount: 50 }) }),
  named('emit', { lines: fc.constantFrom(0, 3, 200) }),
  named('note', { kind: fc.constantFrom('goal', 'progress', 'decision'), text: fc.lorem() }),
);
const change = fc.record({ path, how: fc.constantFrom('delete', 'swap', 'indent', 'insert', 'chop'), at: fc.nat(50) });
const round = fc.record({
  text: fc.constantFrom('', 'Going on.'),
  calls: fc.array(anyCall, { minLength: 1, maxLength: 3 }),
  change: fc.option(change, { freq: 2 }),
});
const history = fc.record({
  turns: fc.array(
    fc.record({
      rounds: fc.array(round, { minLength: 4, maxLength: 16 }),
      pause: fc.boolean(),
      compact: fc.constantFrom(false, false, false, true),
      answers: fc.constantFrom(['', 'Done.'], ['Done.']),
    }),
    { minLength: 3, maxLength: 4 },
  ),
  context: fc.record({
    folding: fc.constantFrom('all', 'all', 'superseded', 'off'),
    recentRounds: fc.constantFrom(1, 3, 10),
    windowTokens: fc.constantFrom(9000, 20_000, 1_000_000),
  }),
  cacheRead: fc.constantFrom(0.05, 0.5, 1),
});

const LINE = 'a line of plain output, and more\n';
const emit = defineTool({
  name: 'emit',
  description: 'Prints lines.',
  effect: 'read',
  input: z.object({ lines: z.int() }),
  run: ({ lines }) => LINE.repeat(lines),
});

function changed(text, { how, at }) {
  const lines = text.split('\n');
  if (how === 'chop') return text.endsWith('\n') ? text.slice(0, -1) : `${text}\n`;
  const [one, two] = lines.slice(at, at + 2);
  lines.splice(
    at,
    2,
    ...{ delete: [two], swap: [two, one], indent: [`  ${one}`, two], insert: [one, 'something new', two] }[how],
  );
  return lines.join('\n');
}

/** Follows whole reads as a model would: each short answer must build, exactly, on a copy that is in sight. */
function checkReads({ messages }, onDiskAt) {
  const calls = new Map(messages.flatMap((message) => message.calls).map((call) => [call.id, call]));
  const inSight = new Map();
  for (const { results } of messages) {
    const before = new Map(inSight);
    for (const { id, text } of results) {
      const { name, input } = calls.get(id);
      if (name !== 'read_file') continue;
      const key = JSON.stringify(input);
      let copy = text;
      if (/^(Unchanged|Changed) since/.test(text)) {
        expect(before.has(key), `${id} refers to text that is out of sight`).toBe(true);
        copy = text.startsWith('Changed')
          ? applyPatch(before.get(key), text.slice(text.indexOf('@@')))
          : before.get(key);
      }
      if (!input.limit) expect(copy).toBe(onDiskAt.get(id));
      inSight.set(key, copy);
    }
  }
}

async function play({ turns, context, cacheRead }) {
  const files = Object.fromEntries(
    ['a', 'b', 'c'].map((name) => [
      name,
      Array.from({ length: 90 }, (_, i) => `${name} holds line number ${i}\n`).join(''),
    ]),
  );
  const clock = fakeClock();
  const options = { tools: [emit], prices: { [OPUS]: { input: 1, output: 5, cacheRead, cacheWrite: 1.25 } } };
  const onDiskAt = new Map();
  let steps = [];
  const script = (request) => {
    const step = asksForSummary(request) ? 'A summary.' : steps.shift();
    if (typeof step === 'string') return step;
    if (step.change)
      put(setUp.root, {
        [step.change.path]: (files[step.change.path] = changed(files[step.change.path], step.change)),
      });
    const calls = step.calls.map((call, index) => ({ ...call, id: `toolu_${onDiskAt.size + index}` }));
    for (const { id, input } of calls) onDiskAt.set(id, files[input.path]);
    return { text: step.text, calls };
  };
  const setUp = await agent({ script, files, clock, runtime: options });
  let conversation;
  const turn = async (rounds, more) => {
    steps = rounds;
    const result = await setUp.run({ conversation, profile: { context }, ...more });
    expect([result.outcome, setUp.provider.refusals]).toEqual(['succeeded', []]);
    conversation = result.conversation;
  };
  for (const { rounds, pause, compact, answers } of turns) {
    await turn([...rounds, ...answers], { compact });
    if (pause) await clock.advance(600_000);
  }
  const journal = new SqliteJournal(join(setUp.base, 'state/journal.db'));
  const entries = await collect(entriesOf(journal, conversation));
  await journal.close();
  return { ...setUp, options, conversation, entries, onDiskAt, turn };
}

/** The first request of a new process that finds the journal cut off just before `entry`. */
async function resumedRequest({ entries, conversation, root, env, options }, entry) {
  const journal = new SqliteJournal();
  await journal.open({ id: conversation, namespace: 'default', folder: root });
  for (const { seq, at, event } of entries.slice(0, entry.seq - 1))
    await journal.append([{ stream: conversation, after: seq - 1, at, events: [event] }]);
  let body;
  const fetch = async (_, init) => {
    body = init.body;
    return new Response('{}', { status: 400 });
  };
  const runtime = createRuntime({ ...options, journal, env, fetch, clock: fakeClock(entry.at) });
  await runtime.run({ conversation, workspace: { root, sandbox: false } });
  await runtime.close();
  return body;
}

test.each(
  fc
    .sample(history, { seed: 20_261_225, numRuns: Number(process.env.HISTORIES ?? 12) })
    .map((sample, index) => [index, sample]),
)('history %i', async (_, sample) => {
  const played = await play(sample);
  const { entries, provider, onDiskAt } = played;
  const requests = [...provider.requests];
  const starts = entries.filter(({ event }) => event.type === 'request_started');
  expect(starts).toHaveLength(requests.length);

  let last;
  for (const [index, request] of requests.entries()) {
    checkReads(request, onDiskAt);
    if (asksForSummary(request)) continue;
    const rebased = entries.slice(last?.seq, starts[index].seq).some(({ event }) => event.type === 'rebased');
    if (last && !rebased) expect(request.text.startsWith(last.text)).toBe(true);
    if (index % 3 === 0 || rebased)
      expect(await resumedRequest(played, starts[index])).toBe(JSON.stringify(request.body));
    last = { text: request.text, seq: starts[index].seq };
  }
  expect(entries.filter(({ event }) => event.prefix?.broke?.planned === false)).toEqual([]);

  const finished = entries.filter(({ event }) => event.type === 'call_finished').map(({ event }) => event);
  const recalls = finished.map(({ id }) => ({ name: 'recall', input: { id } }));
  await played.turn([{ calls: recalls }, 'Done.'], { profile: { context: { folding: 'off' } } });
  const recalled = provider.requests.at(-1).results;
  for (const [index, { id, name, result }] of finished.entries()) {
    const { wireId, input } = callNamed(entries, id);
    let original = result.basedOn
      ? entries.find(({ event }) => event.result && event.id === result.basedOn).event.result.text
      : result.text;
    if (name === 'read_file' && !input.limit) original = onDiskAt.get(wireId);
    if (name === 'emit') original = LINE.repeat(input.lines);
    expect(recalled[index].text.startsWith(original)).toBe(true);
    expect(recalled[index].text).toContain(`[call: ${name}]`);
  }
});

function callNamed(entries, id) {
  const [seq, place = 1] = id.slice(1).split('.').map(Number);
  return entries[seq - 1].event.parts.filter(({ type }) => type === 'call')[place - 1];
}
