import { existsSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { z } from 'zod';
import { agent, call, eventually, scratch } from '../../../../test/harness.js';
import { defineTool } from '../../../index.js';
import { fakeClock } from '../../../testing/index.js';
import { main } from '../../program.js';

const ship = defineTool({
  name: 'ship',
  description: 'Ships.',
  needsApproval: true,
  input: z.object({}),
  run: () => 'shipped',
});

/** A runtime on the command's own journal, and the command, run in this process. */
async function withHistory(options = {}) {
  const home = scratch();
  const journal = join(home, 'journal.db');
  const place = await agent({ script: () => 'Done.', ...options, runtime: { journal, tools: [ship] } });
  const before = process.cwd();
  process.chdir(place.root);
  vi.stubEnv('LONGHAUL_HOME', home);
  onTestFinished(() => {
    process.chdir(before);
    vi.unstubAllEnvs();
  });

  async function longhaul(...args) {
    const said = { stdout: '', stderr: '' };
    const spies = Object.keys(said).map((name) =>
      vi.spyOn(process[name], 'write').mockImplementation((text, done) => ((said[name] += text), done?.(), true)),
    );
    const code = await main(['node', 'longhaul', ...args]).finally(() => spies.forEach((spy) => spy.mockRestore()));
    return { code, ...said };
  }
  const ids = async () => JSON.parse((await longhaul('runs', '--all', '--json')).stdout).map(({ id }) => id);
  return { ...place, journal, longhaul, ids };
}

test("runs lists this folder's runs, and with --all every folder's", async () => {
  const { run, longhaul, ids } = await withHistory();
  expect(await longhaul('runs')).toMatchObject({ code: 0, stdout: '', stderr: expect.stringContaining('no runs') });
  const here = await run({ task: 'Mend the gate.' });
  const there = await run({ workspace: { root: scratch(), sandbox: false } });

  const { stdout } = await longhaul('runs');
  expect(stdout).toMatch(new RegExp(`^ID .*\n${here.conversation} .* Done +1 +\\$0\\.\\d+ +Mend the gate\\.\n$`));
  expect(await ids()).toEqual([there.conversation, here.conversation]);
  expect(JSON.parse((await longhaul('runs', '--json')).stdout)).toMatchObject([
    { status: 'succeeded', cost_usd: here.costUsd },
  ]);
  expect((await longhaul('runs', '--all', '--limit', '1')).stderr).toContain('1 older run');
});

test("show takes the start of an id, or else the folder's latest run", async () => {
  const { run, longhaul } = await withHistory();
  expect(await longhaul('show')).toMatchObject({ code: 2, stderr: expect.stringContaining('no runs') });
  const first = await run({ task: 'First.' });
  await run({ task: 'Second.' });

  expect((await longhaul('show', first.conversation.slice(0, 10))).stdout).toMatch(
    /First\..*Round 1.*Without caching/s,
  );
  expect((await longhaul('show')).stdout).toContain('Second.');
  for (const id of ['zzz', '']) expect((await longhaul('show', id)).code).toBe(2);
});

test('markup and terminal escapes stay text, in the terminal and in the page', async () => {
  const nasty = '</script><img src=x>"\u001b]0;title\u0007\u001b[2J\u009b31m\u202e\r';
  const script = [
    {
      text: nasty,
      calls: [
        { name: 'read_file', input: { path: 'a' } },
        { name: 'grep', input: { [nasty]: nasty } },
      ],
    },
    nasty,
  ];
  const { run, longhaul, read } = await withHistory({ script, files: { a: nasty } });
  await run({ task: nasty });
  await longhaul('report', '--html', 'page.html');
  const [, id] = /\[(c\d+)\]/.exec((await longhaul('show')).stdout);

  const texts = [read('page.html')];
  for (const args of [['runs'], ['runs', '--json'], ['show'], ['show', '--full'], ['show', '--call', id], ['prune']])
    texts.push((await longhaul(...args)).stdout);
  for (const text of texts) {
    expect(text).toContain('\\u001b[2J');
    expect(text).not.toMatch(/[^\P{Cc}\n]|\u202e/u);
  }
  expect(texts[0].match(/<\/script>/g)).toHaveLength(1);
  expect(texts[0]).not.toContain('<img');
});

test('report says why it cannot write, and never overwrites the journal', async () => {
  const { run, longhaul, journal, ids } = await withHistory();
  const { conversation } = await run();
  expect((await longhaul('report')).code).toBe(2);
  for (const path of ['missing/page.html', '.', journal])
    expect(await longhaul('report', '--html', path)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('Cannot write'),
    });
  expect(await ids()).toEqual([conversation]);
  expect((await longhaul('report', '--html', '-')).stdout).toMatch(/^<!doctype html>/);
  expect(existsSync('-')).toBe(false);
});

test('prune erases nothing until it is told what', async () => {
  const { run, longhaul, ids } = await withHistory();
  const { conversation } = await run();
  for (const args of [[], ['--all'], ['--older-than', '0d', '--dry-run'], [conversation, '--dry-run']])
    expect(await longhaul('prune', ...args)).toMatchObject({ code: 0, stdout: expect.stringContaining(conversation) });
  for (const args of [
    ['--older-than', '30'],
    ['--older-than', ''],
    [''],
    [conversation, 'zzz'],
    [conversation, '--older-than', '0d'],
  ])
    expect((await longhaul('prune', ...args)).code).toBe(2);
  expect(await ids()).toEqual([conversation]);
});

test("prune erases this folder's old runs, and frees the disk", async () => {
  const clock = fakeClock(Date.now() - 40 * 86_400_000);
  const { run, longhaul, ids, journal } = await withHistory({ clock });
  await run({ task: 'A forgettable task. '.repeat(20_000) });
  const elsewhere = await run({ workspace: { root: scratch(), sandbox: false } });
  await clock.advance(39 * 86_400_000);
  const recent = await run();

  expect(await longhaul('prune', '--older-than', '30d')).toMatchObject({
    code: 0,
    stderr: expect.stringContaining('Erased 1 run.'),
  });
  expect(await ids()).toEqual([recent.conversation, elsewhere.conversation]);
  expect(statSync(journal).size).toBeLessThan(200_000);
  expect(readFileSync(journal).includes('forgettable')).toBe(false);
  await longhaul('prune', '--older-than', '30d', '--all');
  expect(await ids()).toEqual([recent.conversation]);
});

test('prune keeps a run that is going, unfinished or waiting for an approval, even when it is named', async () => {
  const { run, start, longhaul, ids, provider } = await withHistory({ script: [call('ship'), { fail: 'stall' }] });
  const waiting = await run({}, { approve: 'park' });
  const unfinished = await run({ budget: { maxCostUsd: 0 } });
  const going = await start();
  await eventually(() => expect(provider.requests).toHaveLength(2));

  const { code, stderr } = await longhaul(
    'prune',
    ...[waiting, unfinished, going].map(({ conversation }) => conversation),
  );
  expect(code).toBe(1);
  expect(stderr).toMatch(/approval.*\n.*unfinished.*\n.*running/);
  expect((await longhaul('prune', '--older-than', '0d')).code).toBe(0);
  expect(await ids()).toHaveLength(3);
  expect((await longhaul('show', going.conversation)).stdout).toMatch(/Running.*no reply is recorded/s);
});
