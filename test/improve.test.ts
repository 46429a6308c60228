import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { activate, restore } from '../src/improve/index.js';
import { loadProfile } from '../src/profile/resources.js';
import { chatWorld } from './chat-harness.js';
import { OPUS, put } from './harness.js';
import { BETTER, encoder, FILES, PLAIN, searched } from './improve.js';

test('a proposal goes live for the next conversation, in the encoding of its file, while one under way keeps its own', async () => {
  const utf16 = (text) => Buffer.from(`\uFEFF${text}\r\n`, 'utf16le');
  const files = { ...FILES, 'style.md': utf16(PLAIN) };
  const { root, live, options, profile, propose, approve } = await searched({ files, candidate: `${BETTER}\n` });
  const ask = async (conversation) =>
    live.run({
      task: 'Encode: live',
      ...(conversation ? { conversation } : { profile: await loadProfile(profile) }),
    });
  const { conversation } = await ask();
  const proposal = await propose();
  expect(proposal.measurement).toMatchObject({
    decision: 'promote',
    delta: 1,
    n: 6,
    baseline: { model: OPUS, quality: 0 },
  });
  expect(proposal.measurement.candidate.costUsd).toBeGreaterThan(0);
  expect(proposal.findings[0]).toMatchObject({
    task: expect.stringMatching(/^Encode/),
    problems: [expect.any(String)],
  });

  const request = await approve(proposal);
  put(root, { 'agent.yaml': `${FILES['agent.yaml']}prompt: Never measured.\n` });
  expect((await activate(request, options)).error.message).toMatch(/agent\.yaml, or a file that it names, has changed/);
  put(root, { 'agent.yaml': FILES['agent.yaml'] });
  await activate(request, options);
  expect(readFileSync(join(root, 'style.md'))).toEqual(utf16(BETTER));
  expect([(await ask(conversation)).text, (await ask()).text]).toEqual(['live', 'evil']);
  await restore(request, options);
  expect(readFileSync(join(root, 'style.md'))).toEqual(utf16(PLAIN));
});

test('a chat takes up a changed profile at its next conversation, and each earlier one keeps its own', async () => {
  const { root, open, provider } = await chatWorld({ script: encoder, files: { 'agent.md': PLAIN } });
  const path = join(root, 'agent.md');
  const { send, output } = await open({ flags: { profile: path }, request: { profile: await loadProfile(path) } });
  await send('Encode: one', /^\W*one$/m);
  writeFileSync(path, BETTER);
  await send('Encode: two', /^\W*two$/m);
  await send('/new', 'A new conversation');
  await send('Encode: three', /takes it up[^]*eerht/);
  writeFileSync(path, PLAIN);
  await send('Encode: four', 'ruof');
  await send(`/resume ${/\/resume (\w+)/.exec(output.text)[1]}`, 'Resumed');
  await send('Encode: five', /^\W*five$/m);
  expect(provider.requests.map(({ system }) => system.includes(BETTER))).toEqual([false, false, true, true, false]);
});
