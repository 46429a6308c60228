import type { Env } from './env.js';
import { attempt } from './errors.js';

export const REDACTED = '[redacted key]';

const SENSITIVE_NAME =
  /(KEY|TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIAL)S?(_|$)|(^|_)(AUTH|PASS|PAT|DSN|COOKIE)(_|$)|^LONGHAUL_DATABASE_URL$/i;
const KEY_NAME = /(API_?KEY|ACCESS_KEY|SECRET_KEY|TOKEN|SECRET)$|^AWS_BEARER_TOKEN|^PGPASSWORD$/i;
const HARMLESS_NAME = /^GIT_CONFIG_KEY_\d+$/;
const URL_WITH_PASSWORD = /:\/\/[^/\s:@]*:[^/\s@]+@/;

/** Placeholders such as `dummy` or `not-needed` are ordinary words, and redacting them would garble files. */
const looksLikeKey = (value: string) => !value.startsWith('/') && value.length >= (/\d/.test(value) ? 10 : 16);

/** A password that could be an ordinary word, as `postgres` is, is known only as part of its URL. */
function keysInUrl(url: string): string[] {
  const written = [/:\/\/[^/:]*:(.+)@/, /[?&]password=([^&]+)/].flatMap((place) => place.exec(url)?.[1] ?? []);
  const passwords = written.flatMap((text) => [text, attempt(() => decodeURIComponent(text)) ?? text]);
  return written.length ? [url, ...new Set(passwords.filter(looksLikeKey))] : [];
}

/** The values in `env` that must never be stored or shown, longest first. */
export function keysIn(env: Env): string[] {
  return Object.entries(env)
    .flatMap(([name, value = '']) => (KEY_NAME.test(name) && looksLikeKey(value.trim()) ? [value.trim()] : []))
    .concat(keysInUrl(env.LONGHAUL_DATABASE_URL?.trim() ?? ''))
    .sort((a, b) => b.length - a.length);
}

/** `env` without any variable that is named like a credential or holds one. */
export function withoutSecrets(env: Env): Record<string, string> {
  const keys = keysIn(env);
  const kept: Record<string, string> = {};
  for (const [name, value] of Object.entries(env)) {
    if (value === undefined || (SENSITIVE_NAME.test(name) && !HARMLESS_NAME.test(name))) continue;
    if (!URL_WITH_PASSWORD.test(value) && !keys.some((key) => value.includes(key))) kept[name] = value;
  }
  return kept;
}

/** Makes outside text fit to store and to send: no keys, and no lone surrogates, which providers refuse. */
export function scrub(text: string, keys: readonly string[]): string {
  return keys.reduce((clean, key) => clean.replaceAll(key, REDACTED), text).toWellFormed();
}
