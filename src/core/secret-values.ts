// Decides which values are secrets, by their names and by their look.
import { attempt, isRecord } from './errors.js';

export interface Secret {
  value: string;
  /** What the value was given to: a variable's name, or `//USER` in a URL. */
  label?: string;
  /** The value could be ordinary text, as `postgres` could, so it is a secret only where it follows its label. */
  ordinary?: boolean;
}

/** Whether a random value is a secret whatever its name. In a process's environment most are ids and hashes. */
type Options = { randomIsSecret?: boolean };

const SENSITIVE_NAME =
  /(KEY|TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIAL)S?(_|$)|(^|_)(AUTH|AUTHORIZATION|PASS|PAT|DSN|COOKIE|SALT|PEPPER|PW)(_|$)|_PWD$/;
/** Names that say outright that their value is a secret. */
const SECRET_NAME =
  /(PASSWORD|PASSWD|PASSPHRASE|SECRET)S?(_|$)|(TOKEN|CREDENTIALS?|(API|ACCESS|PRIVATE|ENCRYPTION|SIGNING|MASTER|LICENSE|AUTH)_?KEY|(^|_)(PASS|PAT|PW|SALT|PEPPER)|_PWD)(_\d+)?$|^AWS_BEARER_TOKEN/;
/** Names of settings that mention a secret without holding one, such as `PASSWORD_MIN_LENGTH` and `SORT_KEY`. */
const SETTING_NAME =
  /_(ALG|ALGO|ALGORITHM|ARN|AUDIENCE|BACKEND|COST|DAYS|DIR|DOMAIN|EMAIL|ENABLED|ENDPOINT|EXPIR[A-Z]*(_IN)?|FIELD|FILE|HEADER|HOST|ISSUER|LEN|LENGTH|LIFETIME|LIMIT|METHOD|MINUTES|MODE|MS|NAME|PATH|POLICY|PREFIX|PROVIDERS?|REGION|REQUIRED|ROUNDS|SCOPES?|SECONDS|SIZE|STORE|STRATEGY|TIMEOUT|TTL|TYPE|URI|URL|USER|USERNAME|VERSION)$|(^|_)(CACHE|FOREIGN|OBJECT|PARTITION|PUBLIC|ROUTING|S3|SORT)_KEY$|(^|_)(BOS|EOS|MAX|PAD|STOP)_TOKEN$/;
const ID_NAME =
  /(^|_)(ID|SHA\d*|COMMIT|REVISION|VERSION|DIGEST|HASH|CHECKSUM|PUBLIC|CERT|CERTIFICATE|CA|BUCKET|HOST|IMAGE)(_|$)/;

const SWITCH = /^(true|false|yes|no|on|off|none|null|enabled|disabled|0|1|)$/i;
const PLACEHOLDER =
  /^(<.*>|\[.* .*\]|\{\{.*\}\}|\$\{?[A-Z_][A-Z\d_]*\}?|\$\{\w+\}|\$\(.*|[*.…-]+|([\w-]{1,30}[-_])?(x{3}[x_-]*|(your|YOUR)[-_ ][A-Za-z_ -]+)|[\w-]*\.\.\.)$/;
const PATH = /^(~|\.{0,2}|\$\{?\w+\}?)\/[\w./@ -]*$|^[\w./-]+\.(json|pem|key|p8|p12|crt|txt|ya?ml)$/;
const WORDS = /^[A-Za-z]+([-_., /]+[A-Za-z]+)*$/;
/** Numbers, durations, and short codes such as `RS256` and `oauth2`. */
const CODE = /^([\d.]{1,9} ?[a-z]{0,7}|[A-Za-z]{1,5}\d{1,3})$/;
const WELL_KNOWN_PASSWORD =
  /^(my|test)?(admin|changeme|demo|dev|pass|password|postgres|root|secret|test|user)[-_]?\d*!?$/i;
const UUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i;
const ISSUED_TOKEN =
  /^([sr]k[-_]|gh[pousr]_|github_pat_|glpat-|xox[abprs]-|AKIA|ASIA|AIza|npm_|hf_|whsec_|SG\.|eyJ[\w-]+\.eyJ)[\w.-]{16,}$/;

const URL_LOGIN = /:\/\/([^/\s:@]{0,200})(?::(?!\d+\/)((?:(?!:\/\/)[^\s"]){1,500}))?@/g;
const GO_LOGIN = /^([\w.-]+):(\S+)@(?:tcp|unix)\(/g;
/** As in `?password=…`, `Server=db;Password=…` and `--token=…`. */
const INNER_SETTING = /(?:^|[;?&\s])([\w.-]{1,100})=([^;&\s]+)/g;
const PRIVATE_KEY =
  /-----BEGIN [A-Z\d ]{0,30}PRIVATE KEY(?: BLOCK)?-----((?:(?!-----)[^]){1,20000})|^Private-Lines: \d+((?:\s+[\w+/=]+$){1,100})/gm;

/** `apiKey`, `api-key` and `API_KEY` are one name. */
const normalName = (name: string) =>
  name
    .replace(/([a-z])([A-Z])/g, '$1_$2')
    .replace(/\W/g, '_')
    .toUpperCase();

export const isSensitiveName = (name: string): boolean =>
  SENSITIVE_NAME.test(normalName(name)) && !/^GIT_CONFIG_KEY_\d+$/.test(name);

/** Whether the text has `length` letters and digits in a row, with some of both. */
export const hasMixedRun = (text: string, length: number): boolean =>
  (text.match(/[a-z\d]+/gi) ?? []).some((run) => run.length >= length && /\d/.test(run) && /\D/.test(run));

/** Random text keeps changing between digits, small letters and capitals, which names and words seldom do. */
export const looksRandom = (text: string, length = 20): boolean =>
  (text.match(/[\w+/=-]+/g) ?? []).some(
    (run) =>
      run.length >= length &&
      (run.match(/\d(?=[A-Za-z])|[A-Za-z](?=\d)|[a-z](?=[A-Z])/g) ?? []).length * 4 >= run.length,
  );

const looksGenerated = (text: string) => hasMixedRun(text, 20) || looksRandom(text);

function couldBeOrdinary(value: string): boolean {
  if (value.length < 6 || WELL_KNOWN_PASSWORD.test(value)) return true;
  if (/^\d+$/.test(value)) return value.length < 10;
  return WORDS.test(value) && value.length < 16 && !looksRandom(value, 10);
}

function labelled(label: string, value: string): Secret[] {
  return !value || PLACEHOLDER.test(value) ? [] : [{ value, label, ordinary: couldBeOrdinary(value) }];
}

/** Each line of each private key in the text, and each key in one piece. The text may be JSON, or a diff. */
export function privateKeysIn(text: string): Secret[] {
  return [...text.matchAll(PRIVATE_KEY)].flatMap(([, pem, putty]) => {
    const body = (pem ?? putty ?? '').replace(/\\+[nr]/g, '\n').replaceAll('\\/', '/');
    const runs = body.match(/[A-Za-z\d+/]+={0,2}/g) ?? [];
    // Code that only mentions the header is followed by words, and a key by long lines and then one shorter line.
    const isLine = (run = '') => run.length >= 24 && (/\d/.test(run) || looksRandom(run));
    const lines = runs.filter(
      (run, at) => isLine(run) || (run.length >= 8 && run.length % 4 < 2 && isLine(runs[at - 1])),
    );
    return lines.length ? [...lines, lines.join('')].map((value) => ({ value })) : [];
  });
}

/** The passwords and tokens of the URLs in the text. */
export function loginsIn(text: string): Secret[] {
  return [...text.matchAll(URL_LOGIN), ...text.matchAll(GO_LOGIN)].flatMap(([whole, user = '', password]) => {
    const token = looksGenerated(user) || ISSUED_TOKEN.test(user) ? [{ value: user }] : [];
    if (!password) return token;
    const label = whole.startsWith('://') ? `//${user}` : user;
    const decoded = attempt(() => decodeURIComponent(password)) ?? password;
    return [...token, ...labelled(label, password), ...(decoded === password ? [] : labelled(label, decoded))];
  });
}

function inJson(name: string, json: unknown, options: Options): Secret[] {
  if (typeof json === 'string') return secretsInVariable(name, json, options);
  if (Array.isArray(json)) return json.flatMap((item) => inJson(name, item, options));
  return isRecord(json) ? Object.entries(json).flatMap(([field, item]) => inJson(field, item, options)) : [];
}

function isSecret(name: string, value: string, { randomIsSecret }: Options): boolean {
  if (SWITCH.test(value) || (PATH.test(value) && !looksRandom(value.replace(/^\/(tmp|var|nix|run)\/.*/, ''))))
    return false;
  if (ISSUED_TOKEN.test(value) && hasMixedRun(value, 8)) return true;
  const normal = normalName(name);
  const isGenerated = !UUID.test(value) && looksGenerated(value);
  if (!isSensitiveName(name)) return randomIsSecret === true && isGenerated && !ID_NAME.test(normal);
  if (SETTING_NAME.test(normal)) return isGenerated && !ID_NAME.test(normal);
  return SECRET_NAME.test(normal) || !(CODE.test(value) || (WORDS.test(value) && couldBeOrdinary(value)));
}

/** The secrets in one variable: its whole value, or the parts of it that are secret. None for a plain value. */
export function secretsInVariable(name: string, given: string, options: Options = {}): Secret[] {
  const value = given.trim().replace(/^\$\{\w+:?[-=](.*)\}$/, '$1');
  const json = /^[{[]/.test(value) && attempt(() => JSON.parse(value) as unknown);
  const inFields = json ? inJson(name, json, options) : [];
  if (inFields.length) return inFields;
  if (value.includes('-----BEGIN ')) return privateKeysIn(value);

  const inner = [...value.matchAll(INNER_SETTING)].flatMap(([, field = '', text = '']) => {
    const counts = SECRET_NAME.test(normalName(field)) || /^(pwd|sig|signature|key)$|AccountKey$/i.test(field);
    return counts && !SETTING_NAME.test(normalName(field)) && !SWITCH.test(text) ? labelled(field, text) : [];
  });
  const bearers = (value.match(/(?<=\b(Bearer|Basic) )[\w.+/=-]+/gi) ?? []).filter((token) => hasMixedRun(token, 8));
  const parts = [...loginsIn(value), ...inner, ...bearers.map((token) => ({ value: token }))];
  const path = /^[\w+:.-]+:\/\/[^/]*([^?#]*)/.exec(value)?.[1];
  if (path !== undefined) {
    // A webhook's address holds its token in the path.
    const mayHoldToken = options.randomIsSecret || isSensitiveName(name) || /WEBHOOK/i.test(name);
    const tokens = mayHoldToken ? path.split('/').filter((part) => !UUID.test(part) && looksGenerated(part)) : [];
    return [...parts, ...tokens.map((token) => ({ value: token }))];
  }
  if (parts.length && !SECRET_NAME.test(normalName(name))) return parts;
  if (!isSecret(name, value, options)) return parts;
  // One line of a value may be shown without the others.
  const lines = value.split('\n').map((line) => line.trim());
  return [...parts, ...[...new Set([value, ...lines])].flatMap((line) => labelled(name, line))];
}
