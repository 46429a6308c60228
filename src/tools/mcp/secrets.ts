// Finds the secrets in servers' settings. A secret is redacted everywhere, so an ordinary value must not be taken for
// one.
import { type Env, hasMixedRun, isSensitiveName, REDACTED } from '../../core/index.js';
import { expand, type McpServer, mapTexts } from './settings.js';

const MIN_CHARS = 8;
const SCHEME = /^(Bearer|Basic|Token)\s+/i;
const PATH = /^(~|\.{0,2})\/[\w./-]*$/;

const isSensitive = (name: string) => /authorization|signature|^sig$/i.test(name) || isSensitiveName(name);

const looksRandom = (value: string) => /^[\w+=.~-]+$/.test(value) && hasMixedRun(value, 20);

function secretsInPair(name: string, whole: string): string[] {
  const value = whole.trim().replace(SCHEME, '');
  const isSecret = isSensitive(name) || value !== whole.trim() || looksRandom(value);
  return isSecret && value.length >= MIN_CHARS && !PATH.test(value) ? [value] : secretsInUrl(value);
}

function secretsInUrl(text: string): string[] {
  const [, login = '', rest] = /^[\w+:.-]+:\/\/(?:([^/\s]*)@)?(.*)/.exec(text) ?? [];
  if (rest === undefined) return [];
  const [path = '', ...query] = rest.split(/[?&#]/);
  // A weak password is often a common word, so it is redacted only as part of `user:password`.
  const logins = login.includes(':') ? [login, ...login.split(':').filter(looksRandom)] : [login].filter(looksRandom);
  return [
    ...logins,
    ...path.split('/').slice(1).filter(looksRandom),
    ...query.flatMap((pair) => secretsInPair(pair.split('=', 1).join(''), pair.slice(pair.indexOf('=') + 1))),
  ];
}

/** Finds secrets in `--api-key VALUE`, `--token=VALUE`, `NAME=VALUE`, `Authorization: VALUE` and URLs. */
function secretsInArguments(args: readonly string[]): string[] {
  return args.flatMap((arg, index) => {
    const before = args[index - 1] ?? '';
    if (/^--[\w-]+$/.test(before) && isSensitive(before) && !arg.startsWith('-')) return secretsInPair(before, arg);
    const [, name = '', value = ''] = /^([\w-]+)(?:=|:(?!\/\/))(.*)/.exec(arg) ?? [];
    return isSensitive(name) ? secretsInPair(name, value) : [...secretsInUrl(arg), ...secretsInUrl(value)];
  });
}

/** Values in the servers' settings that must never be stored. */
export function secretsOfServers(servers: Record<string, McpServer>, env: Env): string[] {
  // The settings are also expanded with no variables, to find secrets that are written in them, defaults included.
  const readings = Object.values(servers).flatMap((server) =>
    [env, {}].map((variables) => mapTexts(server, (text) => expand(text, variables, () => REDACTED))),
  );
  const found = readings.flatMap(({ args = [], env: own, headers, url = '' }) => [
    ...[...Object.entries(own ?? {}), ...Object.entries(headers ?? {})].flatMap(([name, value]) =>
      secretsInPair(name, value),
    ),
    ...secretsInUrl(url),
    ...secretsInArguments(args),
  ]);
  return [...new Set(found)].filter((secret) => !secret.includes(REDACTED));
}
