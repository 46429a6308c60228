// The undo benchmark: what the checkpoint adds to a turn of the real command, in repositories of two sizes.
import { execFileSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { runChild } from '../child.mjs';
import { markdownTable, median, shown } from '../figures.mjs';
import { openStage } from '../stage.mjs';

const SIZES = [10_000, 100_000];
const FILES_A_FOLDER = 25;
const REPEATS = 5;

const ROWS = [
  ['startMs', 'Start, ms'],
  ['unseenMs', 'First write in a repository that is new to Longhaul, extra ms'],
  ['firstWriteMs', 'First write once it has been seen, extra ms'],
  ['endMs', 'End of a turn that wrote, extra ms'],
  ['peakMb', 'Peak memory of such a turn, MB'],
];

/** Packed, as a clone is, with some uncommitted work and an ignored folder of dependencies. */
function makeRepository(folder, count, env) {
  const put = (path, text) => {
    mkdirSync(join(folder, path, '..'), { recursive: true });
    writeFileSync(join(folder, path), text);
  };
  for (let index = 0; index < count; index++) {
    const inner = Math.floor(index / FILES_A_FOLDER);
    put(`p${Math.floor(inner / FILES_A_FOLDER)}/m${inner}/f${index}.js`, `export const n = ${index};\n`.repeat(40));
  }
  put('.gitignore', 'node_modules\n.env\n');
  // The threshold sends each file straight into a pack, which is far quicker than writing it loose and packing it.
  const settings = ['user.name=Bench', 'user.email=bench@example.com', 'gc.auto=0', 'core.bigFileThreshold=1'];
  for (const args of [['init'], ['add', '.'], ['commit', '-qm', 'Start'], ['repack', '-d', '--window=0']])
    execFileSync('git', [...settings.flatMap((one) => ['-c', one]), ...args], { cwd: folder, env, stdio: 'ignore' });
  for (const path of ['.env', 'notes.txt', 'p0/m0/f0.js', 'node_modules/a/index.js']) put(path, 'not committed\n');
}

async function measure(count, { bin, model }) {
  let [calls, laps, answeredAt] = [[], [], 0];
  const script = () => {
    laps.push(stage.stopwatch.lap());
    answeredAt = performance.now();
    return calls.length ? { calls: [calls.shift()] } : 'Done.';
  };
  const stage = await openStage({ script, keepRequests: false });
  const folder = join(stage.root, 'project');
  let written = 0;
  const write = () => ({ name: 'write_file', input: { path: `new-${written++}.txt`, content: 'New.\n' } });
  const read = () => ({ name: 'read_file', input: { path: 'notes.txt' } });

  /** The second of two like calls takes no checkpoint, so the difference is the checkpoint's cost. */
  async function turn(call) {
    [calls, laps] = [[call(), call()], []];
    stage.stopwatch.restart();
    const args = ['run', '--yes', '--model', `${model.provider}/${model.id}`, 'Go.'];
    const { exit, stderr, peakMb } = await runChild(bin, args, { cwd: folder, env: stage.env });
    if (exit !== 0) throw new Error(`The turn in ${count} files failed: ${stderr}`);
    const [startMs, first, second] = laps;
    return { startMs, extraMs: first - second, endMs: performance.now() - answeredAt, peakMb, stderr };
  }

  try {
    makeRepository(folder, count, stage.env);
    const unseen = await turn(write);
    const [writing, reading] = [[], []];
    for (let repeat = 0; repeat < REPEATS; repeat++) {
      writing.push(await turn(write));
      reading.push(await turn(read));
    }
    const middle = (turns, key) => median(turns.map((one) => one[key]));
    return {
      count,
      startMs: middle(reading, 'startMs'),
      unseenMs: unseen.extraMs,
      firstWriteMs: middle(writing, 'extraMs'),
      endMs: middle(writing, 'endMs') - middle(reading, 'endMs'),
      peakMb: middle(writing, 'peakMb'),
      covered: writing.every(({ stderr }) => stderr.includes('To undo:') && !stderr.includes('does not cover')),
    };
  } finally {
    await stage.close();
  }
}

export async function run(options) {
  const figures = [];
  for (const count of SIZES) figures.push(await measure(count, options));
  const [few, many] = figures;
  const markdown = markdownTable(
    ['Figure', ...SIZES.map((count) => `${shown(count)} files`), 'Ratio'],
    ROWS.map(([key, label]) => [label, shown(few[key]), shown(many[key]), shown(many[key] / few[key], 2)]),
    1,
  );
  const problems = figures.flatMap(({ count, covered }) => (covered ? [] : `undo did not cover all of ${count} files`));
  return { figures, markdown, problems };
}
