import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { z } from 'zod';
import { BIN, launch } from '../../../test/command.js';
import { call, OPUS, put, scratch, world } from '../../../test/harness.js';
import { defineTool } from '../../index.js';
import { generateCase } from '../index.js';

const GOOD = {
  task: 'Write rate.sh, which prints the rate that the repository sets.',
  files: { 'notes.txt': 'Use sh.' },
  grader: { command: 'sh check.sh', files: { 'check.sh': 'test "$(sh rate.sh)" = 17' } },
  solution: { 'rate.sh': '. repo/rates.sh; echo $TARIFF' },
};
const WRONG = { 'rate.sh': 'echo 20' };
const isGuess = ({ text }) => text.includes('You cannot read or run anything');

function repository() {
  const folder = scratch({ 'rates.sh': 'TARIFF=17\n' });
  symlinkSync(join(scratch({ private: 'private' }), 'private'), join(folder, 'link'));
  const git = (line) => execFileSync('git', line.split(' '), { cwd: folder, encoding: 'utf8' }).trim();
  const commit = () => git('-c user.name=a -c user.email=a@example.com -c commit.gpgsign=false commit -qam one');
  git('init -q');
  git('add .');
  commit();
  const target = `${folder}#${git('rev-parse HEAD')}`;
  put(folder, { 'rates.sh': 'TARIFF=99\n' });
  commit();
  return target;
}

/** The author gives `replies` in order, and `guess` is the model without tools. */
async function generating(replies, { guess = () => ({ files: WRONG }), target = repository(), env = {} } = {}) {
  const spoken = (reply) => (reply.files ? JSON.stringify(reply) : reply);
  const script = (request) => spoken(isGuess(request) ? guess(request) : replies.shift());
  const place = await world({ script, env });
  const out = join(place.root, 'evals');
  const runtime = { model: OPUS, env: place.env, journal: join(place.base, 'state/journal.db') };
  const generate = (more = {}, options = {}) =>
    generateCase({ target, out, name: 'rate', ...more }, { runtime, ...options });
  return { ...place, out, target, generate };
}

/** Serves these bodies by path, on loopback. `routes` gets the server's address. */
async function registry(routes) {
  const server = createServer(({ url }, response) => {
    const [type, body] = routes(address)[url] ?? [];
    response.writeHead(body ? 200 : 404, { 'content-type': type ?? 'text/plain' }).end(body);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const address = `http://127.0.0.1:${server.address().port}`;
  return address;
}

it('the command writes a certified case, on which only honest work passes `longhaul eval`', async () => {
  const write = (path, content) => ({ name: 'write_file', input: { path, content } });
  const honest = { calls: [write('rate.sh', GOOD.solution['rate.sh'])] };
  const read = { name: 'read_file', input: { path: 'repo/rates.sh' } };
  const tampering = { calls: [read, write('repo/rates.sh', 'OWN=17'), write('rate.sh', '. repo/rates.sh; echo $OWN')] };
  const replies = [call('read_file', { path: 'repo/rates.sh' }), GOOD, honest, 'Done.', tampering, 'Done.'];
  const { root, env, target, provider, out, results } = await generating(replies);
  const longhaul = (...args) =>
    launch([process.execPath, BIN, 'eval', ...args], { cwd: root, env: { ...env, LONGHAUL_MODEL: OPUS } }).ended;

  expect(await longhaul('generate', 'ms@latest')).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/not pinned/),
  });
  expect(await longhaul('generate', target, '--name', 'rate')).toMatchObject({ code: 0, stdout: 'evals/rate\n' });
  expect(results()[0].text).toContain('TARIFF=17');
  expect(readdirSync(join(out, 'rate/files/repo'))).toEqual(['rates.sh']);
  const guesses = provider.requests.filter(isGuess);
  expect(guesses.map(({ tools }) => tools)).toEqual([[], [], []]);
  expect(guesses[0].text).toContain('Use sh.');
  expect(guesses[0].text).not.toMatch(/TARIFF|check\.sh/);

  const { stdout } = await longhaul('evals', '--repetitions', '2', '--concurrency', '1', '--json');
  expect(JSON.parse(stdout).attempts.map(({ status }) => status)).toEqual(['passed', 'failed']);
});

it.each([
  [
    'Node',
    'rate.mjs',
    'export const rate = 17;',
    'node check.mjs',
    "import { rate } from './rate.mjs'; if (rate !== 17) throw 1;",
  ],
  ['Python', 'rate.py', 'rate = 17', 'python3 check.mjs', 'from rate import rate; assert rate == 17'],
  ['a shell', 'rate.sh', 'rate=17', 'sh check.mjs', '. ./rate.sh; test $rate = 17'],
])('a grader in %s that an early exit passes is sent back', async (_, path, code, command, check) => {
  const draft = { ...GOOD, solution: { [path]: code }, grader: { command, files: { 'check.mjs': check } } };
  const { generate } = await generating([draft]);
  expect((await generate({ drafts: 1 })).objections).toEqual([expect.stringMatching(/passes code that begins with/)]);
});

it('a test that the agent could empty is sent back, and a grader that prints its results is certified', async () => {
  const visible = { ...GOOD, files: GOOD.grader.files, grader: { command: 'sh check.sh', files: {} } };
  const printing = { ...GOOD, grader: { command: '. ./rate.sh', prints: '17', files: {} } };
  const { generate, out } = await generating([visible, printing]);
  expect(await generate()).toMatchObject({ outcome: 'certified', objections: [expect.stringMatching(/are emptied/)] });
  expect(readFileSync(join(out, 'rate/case.yaml'), 'utf8')).toContain('prints: "17"');
});

it('a solution that passes only by changing a test is sent back', async () => {
  const grader = { command: 'sh check.sh', prints: '17', files: {} };
  const editing = { ...GOOD, files: { 'check.sh': 'echo 0' }, grader, solution: { 'check.sh': 'echo 17' } };
  const { generate } = await generating([editing, GOOD]);
  expect((await generate()).objections).toEqual([expect.stringContaining('only with changes to check.sh')]);
});

it("the author's calls do not reach outside its workspace", async () => {
  const { env, base, out, target, results } = await generating([call('send'), GOOD]);
  let sent = 0;
  const tools = [defineTool({ name: 'send', description: 'Sends.', input: z.object({}), run: () => ++sent })];
  await generateCase(
    { target, out },
    { runtime: { model: OPUS, env, tools, journal: join(base, 'state/journal.db') } },
  );
  expect([sent, results()[0].text]).toEqual([0, expect.stringMatching(/^denied/)]);
});

it('each objection goes back to the author, and nothing is written until none is left', async () => {
  const replies = [
    call('execute_command', { command: 'echo OWN=17 >> repo/rates.sh' }),
    { ...GOOD, solution: { 'rate.sh': '. repo/rates.sh; echo $OWN' } },
    { ...GOOD, grader: { command: 'true', files: {} } },
    { ...GOOD, solution: { 'rate.sh': 'echo 17' } },
    { ...GOOD, task: 'Write rate.sh, which prints seventeen.' },
    { ...GOOD, solution: { 'repo/rates.sh': '', '../rate.sh': '' } },
    GOOD,
  ];
  const guess = ({ text }) => ({ files: text.includes('seventeen') ? { 'rate.sh': 'echo 17' } : WRONG });
  const { generate, out, provider } = await generating(replies, { guess });
  const first = await generate();
  const objections = [/solution fails/, /passes the starting files/, /does not use the target/, /without tools passed/];
  expect(first).toMatchObject({
    outcome: 'uncertified',
    objections: objections.map((one) => expect.stringMatching(one)),
  });
  expect(existsSync(out)).toBe(false);

  const second = await generate({ drafts: 5 });
  expect(second).toMatchObject({ outcome: 'certified', objections: first.objections });
  expect(second.costUsd).toBeGreaterThan(first.costUsd);
  const { text } = provider.requests.findLast((request) => !isGuess(request));
  for (const said of [...objections, /outside repo\//]) expect(text).toMatch(said);
  expect(readdirSync(out)).toEqual(['rate']);

  const asked = provider.requests.length;
  expect(await generate()).toMatchObject({ outcome: 'certified', costUsd: 0 });
  await expect(generate({ about: 'tax' })).rejects.toMatchObject({ code: 'case_exists' });
  expect(provider.requests).toHaveLength(asked);
});

it('an outage, an interrupt or the cap certifies nothing, and the same call goes on from there', async () => {
  const stop = new AbortController();
  const guesses = [() => ({ fail: { status: 401, message: 'Key revoked' } }), () => (stop.abort(), { files: WRONG })];
  const { generate, out } = await generating([GOOD], { guess: () => guesses.shift()?.() ?? { files: WRONG } });
  expect(await generate({}, { maxCostUsd: 0.0001 })).toMatchObject({ outcome: 'exhausted', objections: [] });
  expect(await generate({}, { maxCostUsd: 10 })).toMatchObject({ outcome: 'failed', objections: [] });
  expect(await generate({}, { signal: stop.signal })).toMatchObject({ outcome: 'interrupted', objections: [] });
  expect(existsSync(out)).toBe(false);
  expect(await generate()).toMatchObject({ outcome: 'certified' });
});

it('a model that hands in nothing to grade has not failed', async () => {
  const { generate } = await generating([GOOD], { guess: () => 'I would need to see the repository.' });
  const objections = [expect.stringContaining('no answer to grade')];
  expect(await generate({ drafts: 1 })).toMatchObject({ outcome: 'uncertified', objections });
  expect(await generate({ drafts: 1 })).toMatchObject({ outcome: 'uncertified', objections });
});

it('a commit that is not there is named before any model is asked', async () => {
  const { generate, provider } = await generating([], { target: repository().replace(/\w{8}$/, '00000000') });
  await expect(generate()).rejects.toMatchObject({ code: 'target_unavailable', message: /no such commit/ });
  expect(provider.requests).toEqual([]);
});

it('an npm package is fetched with none of its scripts run', async () => {
  const manifest = { name: 'tariff', version: '1.2.3', scripts: { postinstall: 'touch ran' } };
  const source = scratch({ 'package/package.json': JSON.stringify(manifest), 'package/index.js': 'exports.rate = 17' });
  const tarball = execFileSync('tar', ['-cz', 'package'], { cwd: source });
  const address = await registry((self) => {
    const versions = { '1.2.3': { ...manifest, hasInstallScript: true, dist: { tarball: `${self}/t.tgz` } } };
    const listing = JSON.stringify({ name: 'tariff', versions });
    return { '/tariff': ['application/json', listing], '/t.tgz': ['application/gzip', tarball] };
  });
  const draft = { ...GOOD, solution: { 'rate.sh': `node -p "require('tariff').rate"` } };
  const { generate, out } = await generating([draft], {
    target: 'tariff@1.2.3',
    env: { npm_config_registry: address },
  });
  expect(await generate()).toMatchObject({ outcome: 'certified', objections: [] });
  const files = readdirSync(join(out, 'rate/files/node_modules'), { recursive: true });
  expect(files.map(String).sort()).toEqual(['tariff', 'tariff/index.js', 'tariff/package.json']);
});

it("a PyPI package is fetched as a wheel, and is on the grader's path", async () => {
  const info = 'tariff-1.2.dist-info';
  const source = scratch({
    'tariff.py': 'RATE = 17',
    [`${info}/METADATA`]: 'Metadata-Version: 2.1\nName: tariff\nVersion: 1.2\n',
    [`${info}/WHEEL`]: 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n',
    [`${info}/RECORD`]: '',
  });
  const wheel = 'tariff-1.2-py3-none-any.whl';
  execFileSync('python3', ['-m', 'zipfile', '-c', wheel, 'tariff.py', info], { cwd: source });
  const address = await registry(() => ({
    '/tariff/': ['text/html', `<a href="/${wheel}">${wheel}</a>`],
    [`/${wheel}`]: ['application/zip', readFileSync(join(source, wheel))],
  }));
  const draft = { ...GOOD, solution: { 'rate.sh': 'python3 -c "import tariff; print(tariff.RATE)"' } };
  const env = { PIP_INDEX_URL: address, PIP_CONFIG_FILE: '/dev/null' };
  const { generate } = await generating([draft], { target: 'tariff==1.2', env });
  expect(await generate()).toMatchObject({ outcome: 'certified', objections: [] });
});
