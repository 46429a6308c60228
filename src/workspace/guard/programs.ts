// Picks the programs out of shell commands. It reads no more of the shell's grammar than hooks commonly use.

/** Words that come before the program that is really run. */
const RUNNER =
  /^((ba|da|z|k)?sh|\.|source|source_env|exec|env|command|time|nohup|if|then|else|elif|do|!|\{|node|tsx|ts-node|deno|bun|bunx|npx|pnpm|yarn|uv|poetry|run|python[\d.]*|ruby|perl|php|pwsh)$/;
const FLAG_OR_ASSIGNMENT = /^(-|\w+=)/;
const OWN_FOLDER = /"?\$\(dirname[^)]*\)"?|"?\$\{0%\/\*\}"?/g;
const SUBSTITUTION = /\$\([^)]*\)|`[^`]*`|\$\{[^}]*\}|\$\w+/g;
const WORD = /(?:"[^"]*"|'[^']*'|[^\s"'])+/g;
/** Matches a field that holds a command in JSON, YAML or TOML. */
const COMMAND_FIELD = /\b(?:command|run|entry|apiKeyHelper)"?\s*[:=]\s*(?:"((?:\\.|[^"\\])*)"|'([^']*)'|(.+))/g;

function findProgram(words: string[]): string[] {
  const at = words.findIndex((word) => !FLAG_OR_ASSIGNMENT.test(word) && !RUNNER.test(word.replace(/^\/.*\//, '')));
  const word = words[at];
  if (!word) return [];
  if (words[at - 1] === '-c') return findPrograms(word);
  // A bare name is looked for on PATH, unless it is handed to an interpreter.
  return word.includes('/') || (at > 0 && word.includes('.')) ? [word] : [];
}

/** A variable at the start of a path is assumed to be the project's folder, since that is how hooks use variables. */
export function findPrograms(script: string, ownFolder = '.'): string[] {
  return script
    .replace(OWN_FOLDER, (match) => `${match.startsWith('"') ? '"' : ''}\0${match.endsWith('"') ? '"' : ''}`)
    .replace(SUBSTITUTION, (match) => (/^\$\{?HOME\}?$/.test(match) ? '~' : '.'))
    .split('\n')
    .filter((line) => !line.trimStart().startsWith('#'))
    .flatMap((line) => line.split(/[;&|()]/))
    .flatMap((command) => findProgram((command.match(WORD) ?? []).map((word) => word.replace(/["']/g, ''))))
    .map((program) => program.replaceAll('\0', () => ownFolder));
}

export const findProgramsInSettings = (text: string): string[] =>
  [...text.matchAll(COMMAND_FIELD)].flatMap(([, quoted, single, bare]) =>
    findPrograms(quoted?.replace(/\\(["\\/])/g, '$1') ?? single ?? bare ?? ''),
  );
