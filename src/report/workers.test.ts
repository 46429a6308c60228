import { expect, test } from 'vitest';
import { ALL, calls, casting, gate, spawn } from '../../test/cast.js';
import { call, eventually } from '../../test/harness.js';
import { scriptedModel } from '../testing/index.js';
import { archived } from './archive.fixture.js';
import { findRun, pruneRun, readListedRun, readWholeCall, renderRunPage, showLines } from './history/index.js';

const LEADS = { name: 'middle', tools: { spawn_worker: true, await_event: true } };

test("a run's bill counts each worker once, at any depth, and a worker has a record of its own", async () => {
  const roles = {
    lead: [calls(spawn('middle', { profile: LEADS }), spawn('twin', { continuity: 'fork' }), ALL)],
    middle: [calls(spawn('leaf'), ALL)],
    twin: [call('read_file', { path: 'a' })],
    leaf: [],
  };
  const { run, record, archive, provider } = await archived({ script: casting(roles), files: { a: 'inside' } });
  const { conversation, costUsd } = await run({ task: 'lead', team: true, budget: { maxDepth: 2 } });
  const found = await record(conversation);
  const info = await findRun(archive.journal, conversation);

  expect(found.workers).toHaveLength(3);
  for (const { knownUsd, usage } of [found.totals.bill, (await readListedRun(archive, info)).bill]) {
    expect(knownUsd).toBeCloseTo(costUsd, 9);
    expect(usage.inputTokens).toBe(provider.bill.inputTokens);
  }
  expect(showLines(found, false).join('\n')).toMatch(/├ middle .*succeeded.*\$.*\n {2}│ └ leaf .*\n {2}└ fork twin /);
  const page = renderRunPage(found);
  for (const [, link] of page.matchAll(/ href="#([^"]*)"/g)) expect(page.split(` id="${link}"`)).toHaveLength(2);
  expect(page).toContain('leaf is done.');

  const twin = await record(found.tree[1].id.slice(0, 8));
  const [read] = twin.root.history.calls;
  expect([twin.lead, twin.totals.bill.knownUsd]).toEqual([conversation, found.tree[1].bill.knownUsd]);
  expect(twin.root.costs.results).toMatchObject([{ call: read, rounds: 1 }]);
  expect(await readWholeCall(archive.journal, twin.root.id, read.id)).toMatch(/^read_file\npath: a\n\n.*inside/s);

  expect((await pruneRun(archive, await findRun(archive.journal, twin.root.id), false)).kept).toContain('worker');
  await pruneRun(archive, info, false);
  for (const { id } of [info, ...found.workers]) expect(await archive.journal.last(id)).toBeUndefined();
});

test('what a worker has spent is in the list while it is still at work', async () => {
  const { open, opened } = gate();
  const roles = { lead: [calls(spawn('slow'), ALL)], slow: [call('list_files'), () => opened] };
  const { start, archive, provider } = await archived({ script: casting(roles) });
  const run = await start({ task: 'lead', team: true });
  await eventually(() => expect(provider.requests).toHaveLength(3));

  const { bill, root } = await readListedRun(archive, await findRun(archive.journal, run.conversation));
  expect(bill.usage.outputTokens).toBe(provider.bill.outputTokens);
  expect(bill.knownUsd).toBeGreaterThan(root.knownCostUsd);
  open('Done.');
  await run.result;
});

test('of many workers, the page lists all and tells of the dearest', async () => {
  const spawns = Array.from({ length: 45 }, (_, index) => spawn(`hand ${index}`));
  const model = scriptedModel(casting({ lead: [calls(...spawns, ALL)], hand: [] }));
  const { runtime, record } = await archived({ runtime: { model } });
  const found = await record((await runtime.run({ task: 'lead', team: true })).conversation);
  const page = renderRunPage(found);

  for (const { id } of found.workers) expect(page).toContain(`<code>${id}</code>`);
  expect([found.workers.length, page.match(/class="stretch worker"/g).length]).toEqual([45, 40]);
  expect(showLines(found, false).join('\n')).toContain('└ and 26 succeeded');
});
