import { execFileSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { BIN, launch } from '../../../test/command.js';
import { call, eventually, OPUS, put } from '../../../test/harness.js';
import { openKnowledge } from '../../knowledge/index.js';
import { codeAgent, gepa, skillOpt, sweep } from './index.js';
import { CASES, obeying, RULE, searching } from './search.fixture.js';

const python = process.env.LONGHAUL_TEST_PYTHON;
const isReflection = ({ tools }) => tools.length === 0;

/** It finds the rule only if it is shown a failure, with the task and what was answered. */
const reflecting = (reply) => (request) => {
  if (!isReflection(request)) return obeying(request);
  return /Say (ant|bee)\.[\s\S]*\b\1\b/.test(request.text) ? reply : 'No idea.';
};
const EDIT = JSON.stringify({ patch: { edits: [{ op: 'append', content: RULE }] } });

describe.each([
  { name: 'gepa', make: gepa, reply: `\`\`\`\nBe kind.\n\n${RULE}\n\`\`\``, upstream: 'I provided an assistant with' },
  { name: 'skillopt', make: skillOpt, reply: EDIT, upstream: '## Failed Trajectories' },
])('$name', ({ name, make, reply, upstream }) => {
  test('the real package finds the rule from the sandbox, and resumes without asking again', async () => {
    expect(python, 'LONGHAUL_TEST_PYTHON must name a Python with test/requirements.txt').toBeDefined();
    const stop = new AbortController();
    const script = (request) => {
      if (request.system.includes(RULE) && /Say cat/.test(request.text)) stop.abort();
      return reflecting(reply)(request);
    };
    const { search, provider, env } = await searching({ script });
    const method = make({ python, steps: 2 });
    await expect(search({ method }, { sandbox: true, signal: stop.signal })).rejects.toMatchObject({
      code: 'interrupted',
    });
    const result = await search({ method, resume: 'required' }, { sandbox: true });

    expect(result).toMatchObject({ method: name, scores: { baseline: 0, winner: 1 } });
    expect(result.changes[0].after).toBe(`Be kind.\n\n${RULE}\n`);
    expect(provider.requests.filter(({ text }) => text.includes(upstream))).toHaveLength(1);
    expect(provider.requests.filter(isReflection).filter(({ text }) => /Say (cat|dog|eel|fox)/.test(text))).toEqual([]);
    expect(readdirSync(env.TMPDIR).filter((entry) => entry.startsWith('longhaul-search'))).toEqual([]);
  });

  test('without the package, it names the install command and pays nothing', async () => {
    const { search, provider, base } = await searching();
    execFileSync(python, ['-m', 'venv', '--without-pip', join(base, 'bare')]);
    await expect(search({ method: make({ python: join(base, 'bare/bin/python') }) })).rejects.toThrow(
      `-m pip install ${name}==`,
    );
    expect(provider.requests).toEqual([]);
  });
});

test.each([true, false])(
  'an optimiser gets no key and no network, and in the sandbox (%s) no suite',
  async (sandbox) => {
    // A stand-in that reports what it can reach. It lies beside the suite, so that only the suite is out of sight.
    const { search, root, suite, provider, runtime } = await searching();
    const { port } = new URL(provider.env.ANTHROPIC_BASE_URL);
    put(root, {
      'gepa/__init__.py': `
import json, os, socket
def can(work):
    try: return bool(work())
    except OSError: return False
raise SystemExit(json.dumps({
    "key": "ANTHROPIC_API_KEY" in os.environ,
    "network": can(lambda: socket.create_connection(("127.0.0.1", ${port}))),
    "profile": can(lambda: open(${JSON.stringify(join(root, 'agent.md'))}).read()),
    "suite": can(lambda: open(${JSON.stringify(suite)}).read()),
}))`,
    });
    const options = { sandbox, runtime: { ...runtime, env: { ...runtime.env, PYTHONPATH: root } } };
    await expect(search({ method: gepa({ python }) }, options)).rejects.toThrow(
      `{"key": false, "network": false, "profile": true, "suite": ${!sandbox}}`,
    );
  },
);

describe('code', () => {
  const cases = CASES.map(({ id, split, task }) => ({ id, split, task, graders: ['grep -q loud mode.txt'] }));

  async function repository(script) {
    const place = await searching({
      script,
      files: { 'mode.txt': 'quiet\n', 'words.json': JSON.stringify({ cases }) },
    });
    await openKnowledge({ root: place.root, env: place.env }).add(['words.json']);
    const git = (...args) =>
      execFileSync('git', ['-c', 'user.name=A', '-c', 'user.email=a@localhost', ...args], {
        cwd: place.root,
        encoding: 'utf8',
      });
    for (const args of [
      ['init', '-q'],
      ['add', '.'],
      ['commit', '-qm', 'Start'],
    ])
      git(...args);
    put(place.root, { '.git/info/exclude': 'node_modules', 'node_modules/tool/index.js': '' });
    const patchTo = (files) => {
      put(place.root, files);
      git('add', '.');
      const patch = git('diff', '--cached');
      git('reset', '-q', '--hard');
      return patch;
    };
    const search = (method) => place.search({ method, surface: 'code', repository: place.root }, { sandbox: true });
    return { ...place, git, patchTo, search };
  }

  test('given patches are swept, but none that touches the suite or uncommitted work', async () => {
    const { search, patchTo, git, root } = await repository(() => 'Done.');
    const patch = patchTo({ 'mode.txt': 'loud\n', 'new/note.txt': 'Why.\n' });
    await expect(search(sweep([patchTo({ 'words.json': '{}' })]))).rejects.toThrow('words.json belongs to the suite');
    await expect(search(sweep(['no patch']))).rejects.toThrow('does not apply');

    expect(await search(sweep([patch]))).toMatchObject({
      winner: { code: { commit: git('rev-parse', 'HEAD').trim(), patch } },
      candidate: { digest: expect.stringMatching(/^[\da-f]{64}$/) },
      changes: [
        { path: join(root, 'mode.txt'), before: 'quiet\n', after: 'loud\n' },
        { path: join(root, 'new/note.txt'), before: null, after: 'Why.\n' },
      ],
    });
    put(root, { 'mode.txt': 'mine\n' });
    await expect(search(sweep([patch, patch]))).rejects.toThrow('not committed');
  });

  test('an agent writes one in a worktree, from where no copy of the suite can be read, in history or knowledge', async () => {
    let root = '';
    const script = ({ text, messages }) => {
      if (!text.includes('fell short') || messages.length > 1) return 'Done.';
      const look = `cat words.json .longhaul/knowledge/* ${root}/words.json; git log -p --all; git -C ${root} log -p`;
      return call('execute_command', { command: `${look}; echo loud > mode.txt` });
    };
    const place = await repository(script);
    ({ root } = place);
    const before = place.git('count-objects');
    const result = await place.search(codeAgent());

    expect(result).toMatchObject({ scores: { baseline: 0, winner: 1 }, changes: [{ after: 'loud\n' }], tried: 1 });
    expect(place.results()[0].text).toContain('+quiet');
    expect(place.provider.requests.filter(({ text }) => /Say (eel|fox)/.test(text))).toEqual([]);
    expect([place.git('status', '--porcelain'), place.git('count-objects')]).toEqual(['', before]);
  });
});

test('the command survives SIGKILL, then prints what won, the diff and the next step', async () => {
  let stalling = true;
  const script = (request) =>
    stalling && request.system.includes(RULE) && request.text.includes('dog') ? { fail: 'stall' } : obeying(request);
  const { root, env, provider } = await searching({ script, files: { 'loud.txt': `\uFEFF${RULE}\r\n` } });
  const improve = (...more) =>
    launch(
      [
        process.execPath,
        BIN,
        'improve',
        'words.json',
        '--profile',
        'agent.md',
        '--model',
        OPUS,
        '--concurrency',
        '1',
        ...more,
      ],
      { cwd: root, env },
    );

  const first = improve('--candidate', 'loud.txt');
  await eventually(() => expect(provider.requests).toHaveLength(4));
  first.child.kill('SIGKILL');
  await first.ended;
  stalling = false;

  const { code, stdout, stderr } = await improve('--candidate', 'loud.txt', '--resume', 'required').ended;
  expect({ code, stderr }).toMatchObject({ code: 0, stderr: expect.stringContaining('Resuming search') });
  expect(stdout).toContain('100% against 0% (+100 points)');
  expect(stdout).toContain(`+++ agent.md\n@@ -1,1 +1,1 @@\n-Be kind.\n+${RULE}\n`);
  expect(stdout).toMatch(/longhaul propose [\da-f]{16}\n$/);
  expect(provider.requests).toHaveLength(5);
  expect(await improve().ended).toMatchObject({ code: 2, stderr: expect.stringContaining('Say how to search') });
});

test("the command searches on LONGHAUL_MODEL before the profile's model, as a run would use it", async () => {
  const files = { 'small.yaml': 'model: {default: anthropic/claude-haiku-4-5}', 'loud.txt': RULE };
  const { root, env } = await searching({ script: obeying, files });
  const words = ['improve', 'words.json', '--profile', 'small.yaml', '--candidate', 'loud.txt', '--json'];
  const { stdout } = await launch([process.execPath, BIN, ...words], {
    cwd: root,
    env: { ...env, LONGHAUL_MODEL: OPUS },
  }).ended;
  expect(JSON.parse(stdout).conditions.model).toBe(OPUS);
});
