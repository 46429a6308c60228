// Reads the secrets out of the kinds of file that hold them, and out of output that shows such a file.
import { basename } from 'node:path';
import { parseEnv } from 'node:util';
import { findPrivateKeys, hasMixedRun, looksRandom, type Secret, secretsInVariable } from '../../core/index.js';

type Variable = [name: string, value: string];

const ENV_FILE = /^\.(env|flaskenv|dev\.vars|secrets?$)|\.env(\.|$)/i;
const SOURCE_FILE = /\.([cm]?[jt]sx?|py|rb|go|rs|java|php|md)$/i;
const EXAMPLE_FILE = /(^|[._-])(example|sample|template|tmpl|dist|defaults)s?($|[._-])/i;
const LOGIN_FILE = /^(\.npmrc|\.yarnrc(\.yml)?|\.pypirc|\.git-credentials|[._]netrc|pip\.conf)$/;
const GIT_CONFIG = /\/\.git\/(.*\/)?config$/;
const KEY_FILE = /\.(pem|key|p8|ppk|asc)(\.|$)|^id_|service.?account|credential|adminsdk/i;
/** A key, or a copy of a `.env` file, is often kept with one of these extensions or with none. */
const PLAIN_ENDING = /^\.?[^.]*$|\.(bak|backup|old|orig|save|tmp|txt|local|prod|production|conf|cfg|json|ya?ml)$/i;

/** Matches an assignment, even one that has been commented out. */
const ASSIGNMENT = /^[\s#]*(?:(?:export|set|declare -x)\s+)?([\w.-]+)\s*(?:=|: )\s*(.*)/;
/** Matches a value as a shell reads it. `parseEnv` stops early at an escaped quote or a `#`. */
const AS_A_SHELL_READS = /^"((?:\\.|[^"\\])*)"|^([^\s"'`]\S*)/;
/** Matches a value whose quotes close and open again, as in `'it''s'`. */
const IN_PIECES = /^'[^']*'[^\s#;,]\S*/;
/** After a space, `#` starts a comment, unless the word that it begins has a digit. */
const COMMENT = /^#+(\s|$)|^#(?!\S*\d)/;
const ENV_LINE = /^(export )?[A-Z][A-Z\d_]*=/;
const STOCK_VALUE = /^(?=.*(secret|pass|change|replace|dev|test|example|local|key|token))[a-z_. -]+\d{0,4}$/i;
const MADE_UP = /example|sample|placeholder|your|xxxx/i;

export const isEnvFile = (path: string): boolean => ENV_FILE.test(basename(path)) && !SOURCE_FILE.test(path);
export const isExample = (path: string): boolean => EXAMPLE_FILE.test(basename(path));
const isLoginFile = (path: string) => LOGIN_FILE.test(basename(path)) || GIT_CONFIG.test(path);
const holdsSettings = (path: string) => isEnvFile(path) || isLoginFile(path);

/** Whether the file's name says that it holds secrets. */
export const isSecretFile = (name: string): boolean =>
  !SOURCE_FILE.test(name) && (ENV_FILE.test(name) || LOGIN_FILE.test(name) || KEY_FILE.test(name));

/** Whether a file of this name could hold secrets, though it most likely does not. */
export const mayBeSecretFile = (name: string): boolean => PLAIN_ENDING.test(name);

/** Every value in a `.env` file. Each line is also parsed alone, since a later line may override or swallow it. */
function parseVariables(text: string): Variable[] {
  const whole = Object.entries(parseEnv(text) as Record<string, string>).map(
    ([name, value]): Variable => [name.split(/\s/).at(-1) ?? name, value],
  );
  const byLine = text.split('\n').flatMap((line) => {
    const [, name, written = ''] = ASSIGNMENT.exec(line) ?? [];
    if (!name) return [];
    const { value: parsed = '' } = parseEnv(`value=${written}`) as Record<string, string>;
    // From Node 22 on, a quote that this line does not close stays in the value.
    const value = /^["'`]/.test(written) && parsed[0] === written[0] ? parsed.slice(1) : parsed;
    const [, quoted, bare] = AS_A_SHELL_READS.exec(written) ?? [];
    const isComment = COMMENT.test(written) && !(line.includes(`=${written}`) && /^#\w/.test(written));
    const others =
      quoted === undefined
        ? [!isComment && bare?.includes('#') && bare]
        : [quoted, quoted.replace(/\\([$"`\\])/g, '$1')];
    const [pieces = ''] = IN_PIECES.exec(written) ?? [];
    return [value, ...others, pieces.replace(/^'|'$/g, ''), pieces.replace(/\\(.)|'/g, '$1')].flatMap(
      (each): Variable[] => (each ? [[name, each]] : []),
    );
  });
  return [...whole, ...byLine];
}

const secretsAmong = (variables: Variable[]) =>
  variables.flatMap(([name, value]) => secretsInVariable(name, value, { randomIsSecret: true }));

/** Where placeholders are expected, only a value that was plainly generated is taken for a secret. */
const isGenerated = ({ value }: Secret) => looksRandom(value) && !MADE_UP.test(value);

function secretsInEnvFile(path: string, text: string, examples: string): Secret[] {
  const variables = parseVariables(text);
  const stock = new Set(secretsAmong(parseVariables(examples)).map(({ label, value }) => `${label}=${value}`));
  const isStock = ({ label, value, ordinary }: Secret) =>
    stock.has(`${label}=${value}`) && (ordinary || STOCK_VALUE.test(value));
  const found = variables.map((variable) => ({ value: variable[1], secrets: secretsAmong([variable]) }));
  // A password that is also the name of the project, its user or its database is all over the source.
  const plain = [path, ...found.flatMap(({ value, secrets }) => (secrets.length ? [] : value))];
  const names = new Set(plain.flatMap((each) => each.split('/')));
  return found
    .flatMap(({ secrets }) => secrets)
    .filter((secret) => !isStock(secret))
    .map((secret) =>
      names.has(secret.value) && !hasMixedRun(secret.value, 12) ? { ...secret, ordinary: true } : secret,
    );
}

/** Reads `.npmrc`, `.netrc`, git's config and similar files. */
function secretsInLoginFile(text: string): Secret[] {
  return text.split('\n').flatMap((line) => {
    const [, name = '', value = ''] = /(?:^|[\s:])([\w.-]+)(?: *=|: ) *["']?([^"']*)/.exec(line) ?? [];
    const [, inNetrc = ''] = /(?:^|\s)password\s+"?([^\s"=:][^\s"]*)/.exec(line) ?? [];
    return [
      ...secretsInVariable(name, value),
      ...secretsInVariable('password ', inNetrc),
      ...(line.match(/\bhttps?:\/\/[^\s"]+/g) ?? []).flatMap((url) => secretsInVariable('url', url)),
    ];
  });
}

/** Whether the text is a `.env` file under another name: nothing but assignments and comments. */
function readsAsEnvFile(text: string): boolean {
  const lines = text.split('\n').filter((line) => !/^\s*(#|$)/.test(line));
  return lines.length > 0 && lines.every((line) => ENV_LINE.test(line));
}

/** `examples` returns the text of nearby files such as `.env.example`, whose stock values are not secrets. */
export function secretsInFile(path: string, text: string, examples: () => string): Secret[] {
  const keys = findPrivateKeys(text);
  if (isLoginFile(path)) return [...keys, ...secretsInLoginFile(text)];
  if (!isEnvFile(path) && !(mayBeSecretFile(basename(path)) && readsAsEnvFile(text))) return keys;
  if (isExample(path)) return [...keys, ...secretsAmong(parseVariables(text)).filter(isGenerated)];
  return [...keys, ...secretsInEnvFile(path, text, examples())];
}

/** The parts of the output that are the text of a file: in a diff, after `git show REV:PATH`, or in a search's hits. */
function filesShownIn(text: string, words: readonly string[]): [path: string, text: string][] {
  const inDiffs = text.split(/^(?=diff -)/m).flatMap((section): [string, string][] => {
    const path = /^(?:---|\+\+\+) (?!\/dev\/null)"?(?:[abiwc]\/)?([^\t\n"]+)/m.exec(section)?.[1];
    return path && holdsSettings(path) ? [[path, section.replace(/^([-+ ]|@@.*?@@ ?)/gm, '')]] : [];
  });
  const hits = [...text.matchAll(/^(?:[\w/~^-]{1,64}:)?([\w./-]{0,200}\.env[\w.]{0,40}):(?:\d+:)?(.+)/gm)].map(
    ([, path = '', line = '']): [string, string] => [path, line],
  );
  const named = words.flatMap((word): [string, string][] => {
    const path = word.slice(word.lastIndexOf(':') + 1);
    if (!isEnvFile(path) || (path === word && !readsAsEnvFile(text))) return [];
    return [[path, (text.match(new RegExp(`${ENV_LINE.source}.*`, 'gm')) ?? []).join('\n')]];
  });
  return [...inDiffs, ...hits, ...named.slice(0, 1)].filter(([path]) => holdsSettings(path));
}

/**
 * Output may show secrets that no file holds any more, as `git log -p` does. This finds private keys, the text of
 * `.env` files, and lines that give a generated value to a name such as `API_KEY`. `absent` are the words of the
 * command that name no file on the disk.
 */
export function secretsInOutput(
  text: string,
  absent: readonly string[],
  examplesBeside: (path: string) => string,
): Secret[] {
  const inFiles = filesShownIn(text, absent).flatMap(([path, shown]) =>
    secretsInFile(path, shown, () => examplesBeside(path)),
  );
  const inLines = [...text.matchAll(/^(?:[-+<>] ?|\S{1,200}:)?(?:export )?([A-Z][A-Z\d_]*)=["']?([^\s"']{20,})/gm)]
    .flatMap(([, name = '', value = '']) => secretsInVariable(name, value))
    .filter(isGenerated);
  return [...findPrivateKeys(text), ...inFiles, ...inLines];
}
