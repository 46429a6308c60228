// The project's secrets through real commands, git, hooks, checks and workers.
import { execFileSync, spawnSync } from 'node:child_process';
import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ALL, calls, spawn, team } from '../../../test/cast.js';
import { commandLine } from '../../../test/command.js';
import { agent, call, put } from '../../../test/harness.js';
import { REDACTED } from '../../core/index.js';
import { withTeam } from '../../team/index.js';
import { session } from '../../tools/session.fixture.js';
import { ENV, ENV_AS_SHOWN, KEY, keyPair, leaked, OTHER } from './secrets.fixture.js';

const sh = (command) => ['execute_command', { command }];
const commit = (cwd) =>
  execFileSync('sh', ['-c', 'git init -q && git add . && git -c user.name=t -c user.email=t@t commit -qm a'], { cwd });

test('commands use the files, and what they print of them is redacted', async () => {
  const { privateKey, lines } = keyPair();
  const wide = Buffer.from(`\uFEFFTOKEN=${OTHER}\n`, 'utf16le');
  const place = await session({
    workspace: { sandbox: true },
    files: { '.env': ENV, '.env.wide': wide, 'node_modules/a/signer.js': privateKey },
  });
  expect(await place.sh('cat .env')).toBe(ENV_AS_SHOWN.trim());
  expect(await place.sh('. ./.env; echo "$DB_PASSWORD, $API_KEY" ${#API_KEY}')).toBe(`${REDACTED}, ${REDACTED} 32`);
  expect(await place.sh('cat .env.wide')).toContain(`TOKEN=${REDACTED}`);
  expect(await place.sh('sed -n 4p node_modules/a/signer.js')).toBe(REDACTED);
  expect(await place.sh('mkdir a; echo TOKEN=$(date | sha1sum | head -c 30) > a/.env; cut -d= -f2 a/.e*')).toBe(
    REDACTED,
  );
  await place.end();
  expect(leaked(place, [KEY, OTHER, 'hunter2', ...lines])).toEqual([]);
});

test.each(['utf8', 'utf16le'])('a dump of a .env file in %s does not depend on its secrets', async (encoding) => {
  const commands = ['od -c', 'od -An -c', 'od -tx1 -c', 'od -tx1z', 'od -An -tx1', 'od -x', 'od -c -tx1', 'cat -A'];
  const optional = ['xxd', 'xxd -p', 'xxd -g1', 'xxd -u', 'hexdump', 'hexdump -C', 'hexdump -c'];
  const installed = optional.filter((command) => spawnSync(command.split(' ')[0], ['/dev/null']).status === 0);
  const dumps = async (key, word, accented) => {
    const text = `\uFEFFPORT=3000\r\nAPI_KEY=${key}\r\nDB_PASSWORD=${word}\r\nX_PASSWORD=${accented}\r\n`;
    const place = await session({ files: { '.env': Buffer.from(text, encoding) } });
    const shown = {};
    for (const command of [...commands, ...installed]) shown[command] = await place.sh(`${command} .env`);
    shown.cutShort = await place.sh('od -c .env | head -3');
    return shown;
  };
  const first = await dumps(KEY, 'swordfish', 'Grüße2024!');
  expect(first).toEqual(await dumps(`${OTHER}7Qz4`, 'marmalade', 'Blöße1999?'));
  expect(first['od -An -tx1']).toContain('0d');
  expect(first['cat -A']).toContain(REDACTED);
});

test('git shows no secret that a file once held', async () => {
  const { privateKey, lines } = keyPair();
  const place = await session({
    files: { '.env': `${ENV}SMTP_PASS=swordfish\n`, 'old.pem': privateKey },
    before({ root }) {
      commit(root);
      execFileSync('rm', ['old.pem'], { cwd: root });
      put(root, { '.env': `PORT=3000\nAPI_KEY=${OTHER}\n` });
    },
  });
  expect(await place.sh('git show HEAD:.env')).toContain(ENV_AS_SHOWN);
  expect(await place.sh('git diff')).toContain(`-SMTP_PASS=${REDACTED}\n+API_KEY=${REDACTED}`);
  await place.end();
  expect(leaked(place, [KEY, OTHER, 'hunter2', 'swordfish', ...lines])).toEqual([]);
});

test('a command never writes the placeholder, though it may search for it or write the real value', async () => {
  const place = await session({ files: { '.env': ENV }, request: { profile: { tools: { run_code: true } } } });
  expect(await place.sh(`cat > .env <<EOF\n${ENV_AS_SHOWN}EOF`)).toMatch(/^placeholder: /);
  const code = "await api.execute_command({ command: `echo '${await api.read_file({ path: '.env' })}' > .env` })";
  expect(await place.call('run_code', { code })).toContain('stands for a secret');
  expect(await place.sh(`grep -cF '${REDACTED}' .env`)).toBe('0\n[exit 1]');
  await place.sh(`echo COPY=${KEY} >> .env`);
  await place.end();
  expect([place.read('.env'), leaked(place)]).toEqual([`${ENV}COPY=${KEY}\n`, []]);
});

test("a check runs with the secret in its command, and neither its output nor a hook's shows one", async () => {
  const place = await agent({ files: { '.env': ENV }, script: ['One.', 'Two.', call(...sh('touch ok')), 'Three.'] });
  const hook = `test -e once || { touch once; echo TOKEN=${OTHER.slice(0, 9)}''${OTHER.slice(9)} > .env.new; cut -c7- .env.new; exit 1; }`;
  const result = await place.run({
    check: `cat .env; grep -qx API_KEY=${KEY} .env && test -e ok`,
    profile: { hooks: { turnEnd: [{ command: hook }] } },
  });
  expect([result.checked, place.provider.requests.length, leaked(place)]).toEqual([true, 4, []]);
});

test('a resumed turn does not run its check with the placeholder, and goes on once the check is given again', async () => {
  const place = await agent({ files: { '.env': ENV }, script: ['Done.'] });
  const check = `grep -q "${KEY}" .env`;
  const { conversation } = await place.run({ check }, { signal: AbortSignal.abort() });
  expect((await place.run({ conversation, task: undefined })).error.message).toContain('Give the check again');
  expect(await place.run({ conversation, task: undefined, check })).toMatchObject({ checked: true });
});

test('plain and passed variables reach the sandbox, and a passed one is still redacted', async () => {
  const env = { SORT_KEY: 'name', AUTH_ENABLED: 'false', DATABASE_URL: 'postgres://app:sesame@db', NPM_TOKEN: OTHER };
  const place = await session({
    env: { ...env, OPENAI_API_KEY: KEY, ALIAS: KEY },
    workspace: { sandbox: true, passEnv: ['DATABASE_URL', 'ALIAS'] },
  });
  expect(
    await place.sh('echo $SORT_KEY $AUTH_ENABLED $DATABASE_URL $NPM_TOKEN $OPENAI_API_KEY $ALIAS | tee seen'),
  ).toBe(`name false postgres://app:${REDACTED}@db`);
  expect(place.read('seen')).toBe(`name false ${env.DATABASE_URL}\n`);
});

test("an isolated worker's patch is journalled redacted and applied whole, with the secrets that it made", async () => {
  const make = 'echo TOKEN=$(date | sha1sum | head -c 30) > .env.new; cut -d= -f2 .env.new';
  const attempt = (maxRounds) => [spawn('job', { workspace: 'isolated', budget: { maxRounds } }), ALL];
  const place = await team(
    {
      lead: [calls(...attempt(1), ...attempt(5), ['apply_patch', { id: 'job' }])],
      job: [calls(sh('sed -i s/3000/80/ .env'), sh(make)), 'Halfway.', calls(sh('cat .env'))],
    },
    { files: { '.env': ENV } },
  );
  commit(place.root);
  const { conversation } = await place.lead();
  expect(place.read('.env')).toBe(ENV.replace('3000', '80'));
  const [, made] = /^TOKEN=(\w{30})\n$/.exec(place.read('.env.new'));
  expect(leaked(place, [KEY, 'hunter2', made])).toEqual([]);
  await place.runtime.deleteConversation(conversation);
  expect(readdirSync(join(place.base, 'state')).filter((name) => name.includes('patches'))).toEqual([]);
});

test('code that leads a team gets the whole patch, and cannot apply one with a placeholder of its own', async () => {
  const wide = (text) => Buffer.from(`\uFEFF${text}`, 'utf16le');
  const place = await agent({
    files: { '.env': ENV, '.env.wide': wide('A=1\n'), source: wide(`TOKEN=${OTHER}\n`) },
    script: [call(...sh('cp .env .env.copy; cp source .env.wide')), 'Done.'],
  });
  commit(place.root);
  await withTeam(place.runtime, { key: 'team', workspace: { root: place.root, sandbox: false } }, async (lead) => {
    const { patch } = await lead.run({ key: 'job', task: `Copy ${KEY}.`, workspace: 'isolated' });
    await expect(lead.apply(patch.replace(KEY, REDACTED))).rejects.toMatchObject({ code: 'placeholder' });
    await lead.apply(patch);
    expect(leaked(place, [KEY, /^literal \d+\n(.{12})/m.exec(patch)[1]])).toEqual([]);
  });
  expect([place.read('.env.copy'), readFileSync(join(place.root, '.env.wide'))]).toEqual([
    ENV,
    wide(`TOKEN=${OTHER}\n`),
  ]);
});

test('the command passes what its settings name, and a later process still hides a key whose file is gone', async () => {
  const place = await commandLine({
    files: { '.env': ENV, 'app.log': `GET /a/${KEY}/b` },
    env: { NPM_TOKEN: OTHER },
    script: [call(...sh('echo $NPM_TOKEN')), 'Done.', call(...sh('cat app.log')), 'Done.'],
  });
  put(place.home, { '.config/longhaul/settings.yaml': 'passEnv: [NPM_TOKEN]' });
  await place.longhaul(['--yes', 'Look.']);
  rmSync(join(place.root, '.env'));
  await place.longhaul(['--yes', '--continue', `Look for ${KEY}.`]);
  expect(place.results().map(({ text }) => text)).toEqual([REDACTED, `GET /a/${REDACTED}/b`]);
  expect(JSON.stringify(place.provider.requests)).not.toContain(KEY);
});

test('a hook of a stored profile does not run with the placeholder', async () => {
  const script = [call('list_files'), 'Done.', call('list_files'), 'Done.'];
  const place = await agent({ files: { '.env': ENV }, script });
  const { conversation } = await place.run({ profile: { hooks: { beforeTool: [{ command: `echo ${KEY} > sent` }] } } });
  await place.run({ conversation });
  expect([place.read('sent'), place.results()[1].text]).toEqual([`${KEY}\n`, expect.stringContaining('profile again')]);
});
