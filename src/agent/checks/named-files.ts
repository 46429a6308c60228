// Reads a check's command for the files that give its verdict: a script that is the check, or a runner's own
// arguments. It follows package scripts, shell scripts and Makefiles. The code under test is not among them.
import { readFileSync, statSync } from 'node:fs';
import { basename, join, relative, resolve } from 'node:path';
import { attempt, field } from '../../core/index.js';
import { isInside } from '../../workspace/index.js';
import { parseShellLine } from '../shell-line.js';
import { hasTestName } from './file-names.js';

/** These only look at files, so a check made of them has no tests and no configuration. */
const INSPECTOR =
  /^(test|\[\[?|e?grep|rg|jq|ls|wc|head|sort|stat|sleep|false|cd|exit|echo|printf|true|:|cat|tee|tail|fi|done|\})$/;
/** These report a verdict that an earlier command reached. */
const EPILOGUE = /^(exit|echo|printf|true|:|cat|tee|tail|fi|done|\}|rm)$/;
const PREAMBLE = /^([A-Za-z_]\w*=.*|if|then|else|do|!|\{|env|time|exec|nice|timeout|npx|uv|poetry|run|-.*|\d+[smh]?)$/;
const SHELL = /^(ba|da|z|k)?sh$/;
const INTERPRETER = /^((ba|da|z|k)?sh|python[\d.]*|node|tsx|ts-node|deno|bun|ruby|perl|php|Rscript|lua)$/;
const PACKAGE_MANAGER = /^(npm|pnpm|yarn|bun)$/;
const TAKES_TESTS = /^(pytest|mocha|bats|ava|tap|tape|jasmine|rspec|prove|--test)$/;
const TAKES_CONFIGURATION = /^(--config|--rcfile|--project|--require|--import|--makefile|--file|-[cpr])$/;
const CHECK_NAME =
  /(^|[._-])(check|checks|checker|tests?|verify|ci|lint|grade|grader|smoke|e2e|acceptance|gate)([._-]|$)/i;
/** To run one of these is to try the program itself. */
const PROGRAM = /(^|\/)(src|lib|app|bin|dist|build|target)\/|(^|\/)(main|app|index|cli|server|solution)\.\w+$/;
const MAX_SCRIPT_BYTES = 1_000_000;

const commandsIn = (line: string): string[][] =>
  (parseShellLine(line)?.commands ?? [])
    .map((words) => {
      const start = words.findIndex((word) => !PREAMBLE.test(word));
      return start < 0 ? [] : words.slice(start);
    })
    .filter((words) => words.length);

const programOf = ([program = '']: readonly string[]) => basename(program);

export const onlyInspects = (line: string): boolean =>
  commandsIn(line).every((words) => INSPECTOR.test(programOf(words)));

const isFile = (path: string) => attempt(() => statSync(path).isFile()) ?? false;
const textIn = (path: string) =>
  attempt(() => (isFile(path) && statSync(path).size <= MAX_SCRIPT_BYTES ? readFileSync(path, 'utf8') : '')) ?? '';

/** The word after `flag`, or after its equals sign. */
const valuesOf = (words: readonly string[], flag: RegExp): string[] =>
  words
    .flatMap((word) => (word.startsWith('--') ? word.split('=') : word))
    .filter((_, at, all) => flag.test(all[at - 1] ?? ''));

/** The file that a command runs, directly or through an interpreter. */
function scriptOf(words: readonly string[]): string | undefined {
  const [program = '', ...args] = words;
  if (!INTERPRETER.test(basename(program))) return program.includes('/') ? program : undefined;
  if (args.some((arg) => /^(-[cm]|--eval|--check)$/.test(arg))) return undefined;
  const options = valuesOf(args, TAKES_CONFIGURATION);
  return args.find((arg) => !arg.startsWith('-') && !options.includes(arg) && !/^(run|pipefail)$/.test(arg));
}

class Reader {
  readonly found = new Set<string>();
  readonly #followed = new Set<string>();

  /** `decides` is whether the line's exit code is the verdict, which in a longer script no one line's is. */
  read(line: string, folder: string, decides: boolean): void {
    const commands = commandsIn(line);
    const last = commands.findLast((words) => !EPILOGUE.test(programOf(words)));
    let cwd = folder;
    for (const words of commands) {
      if (words[0] === 'cd') cwd = resolve(cwd, words[1] ?? '.');
      else if (!INSPECTOR.test(programOf(words))) this.#command(words, cwd, decides && words === last);
    }
  }

  #command(words: readonly string[], cwd: string, decides: boolean): void {
    const program = programOf(words);
    const isMake = /^(g?make|\$\(MAKE\))$/.test(program);
    const folder = resolve(cwd, valuesOf(words, /^(-C|--prefix|--cwd|--dir|--directory)$/)[0] ?? '.');
    const configurations = valuesOf(words, isMake ? /^(-f|--file|--makefile)$/ : TAKES_CONFIGURATION);
    const runnerAt = words.findIndex((word) => TAKES_TESTS.test(basename(word)));
    const tests = runnerAt < 0 ? [] : words.slice(runnerAt + 1);
    const isTool =
      isMake || runnerAt >= 0 || !/^(cp|mkdir|cc|gcc|g\+\+|clang|rm|sed|awk|diff|cmp|(ba)?sh)$/.test(program);
    const installed = join('node_modules/.bin', program);
    for (const path of [...(isTool ? configurations : []), ...tests, installed].map((word) => resolve(folder, word)))
      if (isFile(path)) this.found.add(path);

    if (isMake)
      for (const name of [...configurations, 'GNUmakefile', 'makefile', 'Makefile']) this.#makefile(folder, name);
    if (PACKAGE_MANAGER.test(program)) this.#packageScripts(words.slice(1), folder, decides);
    const script = scriptOf(words);
    if (script) this.#script(script, cwd, decides, SHELL.test(program));
  }

  #script(word: string, cwd: string, decides: boolean, isShell: boolean): void {
    const path = resolve(cwd, word);
    const isNamedAsCheck = CHECK_NAME.test(basename(path)) && !PROGRAM.test(word.replace(/^(\.\/)?bin\//, ''));
    // A script that does not exist yet is a new test or the program to be written, unless its name says otherwise.
    const isCheck = isFile(path)
      ? isNamedAsCheck || (decides && !PROGRAM.test(word))
      : isNamedAsCheck && /\.\w+$/.test(path) && !hasTestName(path);
    if (!isCheck || !this.#isNew(path)) return;
    this.found.add(path);
    const text = textIn(path);
    if (isShell || path.endsWith('.sh') || /^#!.*sh\b/.test(text)) this.read(text, cwd, false);
  }

  #makefile(folder: string, name: string): void {
    const path = resolve(folder, name);
    if (!this.#isNew(path)) return;
    for (const [, recipe = ''] of textIn(path).matchAll(/^\t[@+-]*(.*)$/gm)) this.read(recipe, folder, false);
  }

  #packageScripts(args: readonly string[], folder: string, decides: boolean): void {
    const scripts = attempt(() => field(JSON.parse(textIn(join(folder, 'package.json')).trim()), 'scripts'));
    const name = args.map((arg) => (arg === 't' ? 'test' : arg)).find((arg) => typeof field(scripts, arg) === 'string');
    if (name === undefined || !this.#isNew(`${folder}\0${name}`)) return;
    for (const stage of ['pre', '', 'post']) {
      const line = field(scripts, stage + name);
      // What `build` or `start` runs is the work. Only a script that is named as a check gives a verdict.
      if (typeof line === 'string')
        this.read(line, folder, decides && !stage && CHECK_NAME.test(name.replaceAll(':', '-')));
    }
  }

  #isNew(key: string): boolean {
    return !this.#followed.has(key) && Boolean(this.#followed.add(key));
  }
}

/** The paths are relative to `root`. One that does not exist is a check's script that the turn must not supply. */
export function filesNamedBy(line: string, root: string): string[] {
  const reader = new Reader();
  reader.read(line, root, true);
  return [...reader.found].filter((path) => isInside(root, path)).map((path) => relative(root, path));
}
