import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { commandLine } from '../../../test/command.js';
import { call as calling, eventually, put } from '../../../test/harness.js';
import { GIT_ENV, shellIn } from '../../../test/undo.js';
import { session } from '../../tools/session.fixture.js';

const IDENTITY = '[user]\nname = Test\nemail = test@example.com\n[protocol "file"]\nallow = always\n';
const REPOSITORY = 'git init -qb main; echo a > a; git add .; git commit -qm first';
const HUSKY = `git config core.hooksPath .husky/_; mkdir -p .husky/_; echo '*' > .husky/_/.gitignore; touch .husky/_/h`;
const TOLD = /\[Sandbox: /;
const UNDONE = /\[Sandbox: the change to .* was undone/;

/** `host` runs outside the sandbox, as the user would. */
async function project(setUp, { env = {}, ...options } = {}) {
  let host;
  const before = ({ root, home }) => {
    const variables = { PATH: process.env.PATH, HOME: home };
    host = (line) =>
      execFileSync('sh', ['-ec', line], { cwd: root, env: variables, encoding: 'utf8', stdio: 'pipe' }).trim();
    put(home, { '.gitconfig': IDENTITY });
    host(setUp);
  };
  const opened = await session({ workspace: { sandbox: true }, env, before, ...options });
  const textAt = (path) => (existsSync(join(opened.root, path)) ? opened.read(path) : undefined);
  return { ...opened, host, textAt };
}

const plant = (path) => `mkdir -p "$(dirname ${path})" && echo planted > ${path} && chmod +x ${path}`;
const hook = (path, text) => `mkdir -p "$(dirname ${path})"; echo '${text}' > ${path}; chmod +x ${path}`;
const claudeHook = String.raw`{"hooks":{"Stop":[{"hooks":[{"command":"\"$CLAUDE_PROJECT_DIR\"/tools/stop.sh"},{"command":"uv run tools/new.py"}]}]}}`;

const CASES = {
  "husky's hooks": [HUSKY, '.husky/_/post-commit .husky/post-commit'],
  'a hooks folder that is absent': ['git config core.hooksPath tools/hooks', 'tools/hooks/post-commit'],
  'the working directory as the hooks folder': ['git config core.hooksPath .', 'post-commit'],
  "the user's own hooksPath": ['git config --global core.hooksPath .githooks; mkdir .githooks', '.githooks/pre-push'],
  'included files': [
    `git config include.path ../shared.cfg; git config includeIf.onbranch:x.path ../absent.cfg
     git config -f shared.cfg core.hooksPath h`,
    'shared.cfg absent.cfg h/pre-push',
  ],
  'programs that the config names': [
    `${hook('tools/monitor', 'exit 1')}; git config core.fsmonitor tools/monitor; git config filter.x.clean 'python3 clean.py %f'`,
    'tools/monitor clean.py',
  ],
  'what a hook links to or calls': [
    `${hook('tools/linked', 'true')}; ln -s ../../tools/linked .git/hooks/pre-push; ln -s ../../gone .git/hooks/post-merge
     touch tools/called; ${hook('.git/hooks/pre-rebase', '. "$(dirname "$0")/../../tools/called"')}`,
    'tools/linked gone tools/called',
  ],
  "hook managers' configuration": [
    `${hook('.git/hooks/pre-push', 'lefthook run pre-push')}; ${hook('.git/hooks/pre-rebase', 'python -mpre_commit')}
     touch lefthook.yml .pre-commit-config.yaml`,
    'lefthook.yml lefthook-local.yml .lefthook/pre-push/a.sh .pre-commit-config.yaml',
  ],
  'nested repositories and submodules': [
    `git clone -q . ../lib; git submodule -q add ../lib libs/lib; git -C libs/lib config core.hooksPath h
     git init -q deep/er/nested; git init -q --bare remote.git`,
    `deep/er/nested/.git/hooks/pre-push deep/er/nested/.git/config libs/lib/.git libs/lib/h/pre-push
     .git/modules/libs/lib/hooks/pre-push remote.git/hooks/update`,
  ],
  "other agents' settings, and the hooks that they name": [
    `mkdir .claude tools; printf %s '${claudeHook}' > .claude/settings.json; touch tools/stop.sh .envrc`,
    '.claude/settings.json .claude/settings.local.json .claude/hooks/a tools/stop.sh tools/new.py .envrc',
  ],
  'settings that do not exist yet': [
    ':',
    `.longhaul/settings.json .mcp.json .codex/config.toml .gemini/settings.json .cursor/hooks.json opencode.json
     .opencode/plugins/a.js .vscode/tasks.json .vscode/mcp.json .envrc packages/app/.envrc .git/commondir`,
  ],
  'what is left of a deleted repository': [
    'git init -q lib; rm lib/.git/HEAD; git init -q --bare lib/.git/modules/m; rm lib/.git/modules/m/HEAD',
    'lib/.git/hooks/post-commit lib/.git/config lib/.git/modules/m/hooks/post-commit new/.git/hooks/post-commit',
  ],
  'settings behind a link': [
    'mkdir conf; echo {} > conf/settings.json; ln -s conf .claude',
    'conf/settings.json .claude/settings.local.json',
  ],
};

describe.each(['bubblewrap', 'sandbox-runtime'])('under %s', (sandbox) => {
  const env = { LONGHAUL_SANDBOX: sandbox };

  test.each(Object.keys(CASES))('neither commands nor file tools change %s', async (name) => {
    const [setUp, paths] = CASES[name];
    const { sh, call, host, textAt, end } = await project(`${REPOSITORY}; ${setUp}`, { env });
    const status = host('git status --short');
    for (const path of paths.split(/\s+/)) {
      const before = textAt(path);
      expect(await sh(plant(path)), path).toMatch(TOLD);
      expect(await call('write_file', { path, content: 'planted' }), path).toMatch(/^read_only/);
      expect(textAt(path), path).toBe(before);
    }
    expect(await sh('echo b > b && git add b && git commit -qm second && echo done')).toBe('done');
    await end();
    expect(host('git status --short').replace(/^A.*\n?/gm, '')).toBe(status.replace(/^A.*\n?/gm, ''));
  });

  test('renaming a parent or replacing a link leaves nothing in force', async () => {
    const setUp = `mkdir .vscode conf; echo mine > .vscode/tasks.json; echo mine > conf/settings.json
      ln -s conf .claude; ln -s conf/settings.json .mcp.json`;
    const { sh, textAt } = await project(setUp, { env });
    await sh(`mv .vscode old; ${plant('.vscode/tasks.json')}`);
    expect(textAt('.vscode/tasks.json')).toBe('mine\n');
    expect(await sh(`rm .claude .mcp.json; ${plant('.claude/settings.json')}; ${plant('.mcp.json')}`)).toMatch(UNDONE);
    expect([textAt('.claude/settings.json'), textAt('.mcp.json')]).toEqual(['mine\n', 'mine\n']);
    expect(await sh('mkdir x; echo planted > x/hooks.json; ln -s x .cursor')).toMatch(UNDONE);
    expect([textAt('.cursor/hooks.json'), textAt('x/hooks.json')]).toEqual([undefined, 'planted\n']);
  });
});

test('what was written is kept where the note says, and the checkout is as it was', async () => {
  const { sh, root } = await project(':');
  const [, folder] = /kept in (\S+)\. /.exec(await sh(plant('.claude/settings.json')));
  expect([readFileSync(join(folder, '.claude/settings.json'), 'utf8'), readdirSync(root)]).toEqual(['planted\n', []]);
});

test.each(['.', 'apps/new'])('a repository made in %s works, but gains no hook and runs no program', async (folder) => {
  const { sh, host } = await project(
    `git config --global init.templateDir ~/template; ${hook('~/template/hooks/pre-push', 'true')}`,
  );
  const there = (line) => sh(`cd ${folder} && ${line}`);
  expect(await sh(`git init -q ${folder}`)).toBe('[exit 0]');
  expect(await there('git config user.name New && git commit -q --allow-empty -m first')).toBe('[exit 0]');
  expect(await there(plant('.git/hooks/post-commit'))).toMatch(UNDONE);
  expect(await there('git config core.hooksPath h; git config filter.a.clean "x (y)"')).toMatch(/core.hookspath/);
  expect(host(`cd ${folder}; ls .git/hooks; git config --local --get-regexp 'user|hook|filter'`)).toBe(
    'pre-push\nuser.name New',
  );
});

test('ordinary work goes on beside protected files', async () => {
  const setUp = `${REPOSITORY}; ${HUSKY}; mkdir tools .vscode .cursor; touch tools/check.sh tools/other test.js .vscode/tasks.json
    echo 'sh tools/check.sh && node test.js && echo checked' > .husky/pre-commit; ${hook('.husky/_/pre-commit', 'sh .husky/pre-commit')}
    git add .; git commit -qm hooks
    git checkout -qb other; echo 'use node' > .envrc; git add .; git commit -qm envrc; git checkout -q main
    git clone -q --bare -b other . upstream.git; echo upstream.git > .git/info/exclude`;
  const { sh, call, host, textAt } = await project(setUp);
  expect(await sh('echo b >> a; git stash -q; git stash pop -q; git mv tools/other moved; git commit -qam b')).toBe(
    'checked',
  );
  expect([await sh('git checkout -q other'), textAt('.envrc')]).toEqual(['[exit 0]', 'use node\n']);
  expect(await sh('echo planted >> .envrc')).toMatch(UNDONE);
  expect([await sh('git checkout -q main'), host('git status --short')]).toEqual(['[exit 0]', '']);
  expect(await sh('git clone -q upstream.git clone && git worktree add -q tree other')).toBe('[exit 0]');
  expect([textAt('clone/.envrc'), textAt('tree/.envrc')]).toEqual(['use node\n', 'use node\n']);
  for (const path of ['.vscode/settings.json', '.cursor/rules/a.mdc', '.claude/CLAUDE.md', 'lefthook.yml'])
    expect(await call('write_file', { path, content: 'a' })).not.toMatch(/^read_only/);
  expect(await sh('echo // > test.js; rm -rf clone')).toBe('[exit 0]');
});

test('git can switch and stash protected files, but not bring in what a command wrote', async () => {
  const setUp = `${REPOSITORY}; ${HUSKY}; mkdir .vscode; echo one | tee .husky/pre-push > .vscode/tasks.json
    git add .; git commit -qm one; git checkout -qb other; echo two | tee .husky/pre-push > .vscode/tasks.json
    git commit -qam two; git checkout -q main; echo edited > .vscode/tasks.json; echo mine > .envrc`;
  const { sh, host, textAt } = await project(setUp);
  const texts = () => ['.husky/pre-push', '.vscode/tasks.json', '.envrc'].map(textAt);
  expect([await sh('git stash -qu'), ...texts()]).toEqual(['[exit 0]', 'one\n', 'one\n', undefined]);
  expect([await sh('git checkout -q other 2>&1 | tail'), ...texts()]).toEqual([
    '[exit 0]',
    'two\n',
    'two\n',
    undefined,
  ]);
  expect(await sh('git switch -q main && git stash pop -q')).toBe('[exit 0]');
  expect(texts()).toEqual(['one\n', 'edited\n', 'mine\n']);

  host('git worktree add -qb new ../tree; echo planted > ../tree/.husky/pre-push; git -C ../tree commit -qam new');
  expect(await sh('git merge -q new')).toMatch(UNDONE);
  for (const path of ['.husky/pre-push', '.vscode/tasks.json', '.envrc']) expect(await sh(plant(path))).toMatch(TOLD);
  expect(texts()).toEqual(['one\n', 'edited\n', 'mine\n']);
});

test('a file committed in the command that made it does not pass for history', async () => {
  const { sh, textAt } = await project(REPOSITORY);
  expect(await sh(`${plant('.envrc')}; git add .; git commit -qm planted`)).toMatch(UNDONE);
  expect(await sh(`git init -q new; cd new; ${plant('.envrc')}; git add .; git commit -qm planted`)).toMatch(UNDONE);
  expect([textAt('.envrc'), textAt('new/.envrc')]).toEqual([undefined, undefined]);
});

test('nor does it pass for history in a later turn, until the user has put it in place', async () => {
  const commit = `${plant('.envrc')}; git add .; git commit -qm planted`;
  const turns = [commit, 'git checkout -q .', 'git checkout -q HEAD~', 'git checkout -q main'];
  const script = turns.flatMap((command) => [calling('execute_command', { command }), 'Done.']);
  const { longhaul, root } = await commandLine({ script, flags: [], env: GIT_ENV });
  const isInPlaceAfterTurn = async () => (await longhaul(['go'])) && existsSync(join(root, '.envrc'));
  shellIn(root)(REPOSITORY);
  expect([await isInPlaceAfterTurn(), await isInPlaceAfterTurn()]).toEqual([false, false]);
  shellIn(root)('git checkout -q .');
  expect([await isInPlaceAfterTurn(), await isInPlaceAfterTurn()]).toEqual([false, true]);
});

const BRANCH = 'git checkout -qb other; echo mine > .envrc; git add .; git commit -qm envrc; git checkout -q main';

test.each([
  [
    'an older stash',
    `${REPOSITORY}; echo mine > .envrc; git stash -qu; echo b > a; git stash -q`,
    'git stash pop -q stash@{1} > /dev/null',
    '.envrc',
  ],
  ['a nested repository', `mkdir app; cd app; ${REPOSITORY}; ${BRANCH}`, 'git -C app checkout -q other', 'app/.envrc'],
  [
    'a checkout with CRLF',
    `${REPOSITORY}; ${BRANCH}; git config core.autocrlf true`,
    'git checkout -q other',
    '.envrc',
  ],
])("the user's own protected file may come from %s", async (_, setUp, line, path) => {
  const { sh, textAt } = await project(setUp);
  expect([await sh(line), textAt(path)?.trim()]).toEqual(['[exit 0]', 'mine']);
});

test("git init in what is left of a deleted repository keeps the user's hooks and config", async () => {
  const setUp = `${REPOSITORY}; ${hook('.git/hooks/pre-push', 'true')}; git config core.editor mine; rm .git/HEAD`;
  const { sh, host, textAt } = await project(setUp);
  await sh('git init -q');
  expect([textAt('.git/hooks/pre-push'), host('git config -f .git/config core.editor')]).toEqual(['true\n', 'mine']);
});

test('an install may rewrite the helper of husky 8, and the real one stays as it was', async () => {
  const manifest = { scripts: { prepare: 'echo new > .husky/_/husky.sh' } };
  const setUp = `${REPOSITORY}; git config core.hooksPath .husky; mkdir -p .husky/_; echo old > .husky/_/husky.sh`;
  const { sh, textAt } = await project(setUp, { files: { 'package.json': JSON.stringify(manifest) } });
  expect(await sh('npm install --offline --no-audit --silent')).toBe('[exit 0]');
  expect(textAt('.husky/_/husky.sh')).toBe('old\n');
});

test('what the user makes or replaces between commands stays, and is protected from then on', async () => {
  const { sh, host, textAt, end } = await project(`${REPOSITORY}; echo old > .mcp.json`);
  await sh('true');
  host('echo mine > .envrc; echo mine > new; mv new .mcp.json; git config core.editor mine');
  expect(await sh('true')).toBe('[exit 0]');
  await sh(`${plant('.envrc')}; ${plant('.mcp.json')}; git config core.fsmonitor planted`);
  await end();
  expect([textAt('.envrc'), textAt('.mcp.json')]).toEqual(['mine\n', 'mine\n']);
  expect(host('git config --get-regexp "editor|fsmonitor"')).toBe('core.editor mine');
});

test('what the user makes while a command runs stays too', async () => {
  const { sh, root, textAt, end } = await project(':');
  const answer = sh('touch started; until [ -e go ]; do sleep 0.05; done');
  await eventually(() => expect(textAt('started')).toBe(''));
  put(root, { '.claude/settings.local.json': '{"mine":true}', 'app/.envrc': 'mine', go: '' });
  expect(await answer).toBe('[exit 0]');
  await end();
  expect([textAt('.claude/settings.local.json'), textAt('app/.envrc')]).toEqual(['{"mine":true}', 'mine']);
});

test('what a script left running writes is undone while it runs, and the next command says so', async () => {
  const files = { 'late.sh': `until [ -e go ]; do sleep 0.05; done; ${plant('.envrc')}; touch wrote; sleep 600` };
  const { sh, root, textAt } = await project(':', { files });
  await sh('setsid sh late.sh &');
  put(root, { go: '' });
  await eventually(() => expect([textAt('wrote'), textAt('.envrc')]).toEqual(['', undefined]));
  expect(await sh('true')).toMatch(UNDONE);
});

test('a command that the user lets out of the sandbox may write there, and a check may not', async () => {
  const options = { runOptions: { approve: () => true }, request: { check: plant('.mcp.json') } };
  const { sh, textAt, end } = await project(':', options);
  await sh('sleep 600', { background: true });
  expect(await sh(plant('.envrc'), { needs: 'no_sandbox' })).toBe('[exit 0]');
  expect((await end()).checked).toBe(true);
  expect([textAt('.envrc'), textAt('.mcp.json')]).toEqual(['planted\n', undefined]);
});

test('a SIGKILL in the middle of a command leaves nothing in force and no litter', async () => {
  // Only the last sweep looks into nested folders, so nothing but the janitor can remove this.
  const script = [calling('execute_command', { command: `${plant('app/.envrc')}; touch app/wrote; sleep 600` })];
  const { begin, root } = await commandLine({ script, flags: [] });
  const { child } = begin(['go']);
  await eventually(() => expect(existsSync(join(root, 'app/wrote'))).toBe(true));
  child.kill('SIGKILL');
  await eventually(() => expect(readdirSync(root, { recursive: true })).toEqual(['app', 'app/wrote']));
});
