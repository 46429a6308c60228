// Decides which values are secrets, by their names and by their look.
import { attempt, isRecord } from '../errors.js';
import {
  ID_NAME,
  isSensitiveName,
  LIKELY_SETTING_NAME,
  normalizeName,
  RESOURCE_ID_NAME,
  SECRET_NAME,
  SETTING_NAME,
  SUFFIXED_SECRET_NAME,
} from './names.js';
import { findPrivateKeys } from './private-keys.js';
import {
  couldBeOrdinary,
  hasMixedRun,
  ISSUED_TOKEN,
  isPath,
  isPlaceholder,
  looksGenerated,
  readsAsSetting,
  UUID,
} from './value-looks.js';

export interface Secret {
  value: string;
  /** The name that the value was assigned to: a variable's name, or `//USER` in a URL. */
  label?: string;
  /** The value could be ordinary text, as `postgres` could, so it is a secret only where it follows its label. */
  ordinary?: boolean;
}

/**
 * With `randomIsSecret`, a random value is a secret whatever its name. It is off for a process's environment, where
 * most random values are ids and hashes.
 */
type Options = { randomIsSecret?: boolean };

const SWITCH = /^(true|false|yes|no|on|off|none|null|enabled|disabled|0|1|)$/i;
/** Numbers, durations, and short codes such as `RS256` and `oauth2`. */
const CODE = /^([\d.]{1,9} ?[a-z]{0,7}|[A-Za-z]{1,5}\d{1,3})$/;
const ADDRESS = /^(localhost|[\w-]+(\.[\w-]+)+):\d{2,5}(\/[a-z/]*)?$/;
/** A password may start with a slash, so under a password's name a path must start in a folder such as `/run/`. */
const ROOTED_PATH = /^(?!\/)|^\/([a-z]+|Users|Volumes|Library)\//;

const URL_LOGIN = /:\/\/([^/\s:@]{0,200})(?::((?:(?!:\/\/)[^\s"]){1,500}))?@(?!sha256:)/g;
/** These match the login in a value that is a single address. Group 1 is the label, and group 2 is the password. */
const ADDRESS_LOGINS = [
  // This matches a URL whose password has a space in it.
  /^[\w+:.-]{1,50}:(\/\/[^/\s:@]{0,200}):(?!\d+[\s/?;,])((?:(?!:\/\/)[^\n]){1,500})@[\w.-]+(?::\d+)?(?:\/\S*)?$(?<= \S*)/,
  // This matches `app:…@tcp(db)` and `ada:…@proxy:8080`.
  /^(?!sips?:|jdbc:)([\w.-]+):(?!\/\/)(\S{1,500})@(?:tcp\(|unix\(|(?!sha256:)[\w.-]+:\d)/,
  // These match Oracle's `scott/…@db`.
  /^jdbc:oracle:\w+:([\w$#]+\/)"?([^"]{1,500})"?@/,
  /^([\w$#]+\/)"?([^\s"]{1,500})"?@(?:\/\/|(?!sha256:)[\w.-]+:\d)/,
];
/** Matches a setting inside a value, as in `?password=…`, `--token=…` and `password='two words'`. */
const INNER_SETTING =
  /(?:^|[;?&\s])([\w.-]{1,100})=(?:"([^"]{1,500})"|'([^']{1,500})'|\{([^{}]{1,500})\}(?=;|$)|([^;&\s]+))/g;
/** In `Server=db;Password=…`, a value goes on to the next semicolon, unless it is in quotes or braces. */
const CONNECTION_SETTING =
  /(?:^|;) ?(?:\w{1,20} )?([\w.-]{1,100}) ?= ?(?:"([^"]{1,500})"|'([^']{1,500})'|\{([^{}]{1,500})\}(?=;|$)|([^;\n]+))/g;
const QUERY_SETTING = /[?&#]([\w.-]{1,100})=([^&#\s]+)/g;

function labelled(label: string, value: string, ordinary = couldBeOrdinary(value)): Secret[] {
  return !value || isPlaceholder(value) ? [] : [{ value, label, ordinary }];
}

/** In `http://host:3000/@ada`, what looks like a user and a password is a host, a port and a path. */
function isPortAndPath(user: string, password: string, isWeb: boolean): boolean {
  if (!/^\d{1,5}[/?;]/.test(password)) return false;
  if (user === 'localhost' || /[?;]\w+=|\/$/.test(password)) return true;
  return isWeb && (user.includes('.') || !hasMixedRun(password, 6));
}

function passwordForms(label: string, password: string): Secret[] {
  const decoded = attempt(() => decodeURIComponent(password)) ?? password;
  return [...new Set([password, decoded])].flatMap((form) => labelled(label, form));
}

/** The passwords and tokens of the URLs and other addresses in the text. */
export function findLogins(text: string): Secret[] {
  const inUrls = [...text.matchAll(URL_LOGIN)].flatMap(({ 1: user = '', 2: password = '', index }) => {
    const isWeb = /(http|ws|git|ssh)s?$/.test(text.slice(Math.max(0, index - 5), index));
    if (isPortAndPath(user, password, isWeb)) return [];
    const token = looksGenerated(user) || ISSUED_TOKEN.test(user) ? [{ value: user }] : [];
    return [...token, ...passwordForms(`//${user}`, password)];
  });
  const inAddress = ADDRESS_LOGINS.flatMap((form) => {
    const [, label = '', password = ''] = form.exec(text) ?? [];
    return passwordForms(label, password);
  });
  return [...inUrls, ...inAddress];
}

/** Finds the secrets in a value that is itself a list of settings, such as a connection string or flags. */
function secretsInSettings(value: string): Secret[] {
  const settings = [
    ...value.matchAll(INNER_SETTING),
    ...(value.includes(';') ? value.matchAll(CONNECTION_SETTING) : []),
  ];
  return settings.flatMap(([, field = '', ...forms]) => {
    const text = forms.join('').trim();
    const counts = SECRET_NAME.test(normalizeName(field)) || /^(pwd|sig|signature|key)$|AccountKey$/i.test(field);
    return counts && !isSetting(normalizeName(field), text) && !SWITCH.test(text) ? labelled(field, text) : [];
  });
}

/** Finds keys in a URL's query. Services call that parameter anything, such as `appid` or `code`. */
function secretsInQuery(url: string): Secret[] {
  return [...url.matchAll(QUERY_SETTING)].flatMap(([, field = '', text = '']) => {
    const isHinted = isSensitiveName(field) || /^(app_?id|code)$/i.test(field);
    const counts = isHinted
      ? hasMixedRun(text, 8) || UUID.test(text)
      : looksGenerated(text) && !UUID.test(text) && !ID_NAME.test(normalizeName(field)) && !/^(ref|rev|v)$/.test(field);
    return counts ? passwordForms(field, text) : [];
  });
}

/** A webhook's address holds its token in the path. */
function secretsInUrlPath(name: string, path: string, { randomIsSecret }: Options): Secret[] {
  const isHook = /HOOK|(^|_)PING|HEALTHCHECK/i.test(name);
  if (!isHook && !randomIsSecret && !isSensitiveName(name)) return [];
  return path
    .split('/')
    .filter((part) => (UUID.test(part) ? isHook : looksGenerated(part)))
    .map((value) => ({ value }));
}

function secretsInJson(name: string, json: unknown, options: Options): Secret[] {
  if (typeof json === 'string') return secretsInVariable(name, json, options);
  if (Array.isArray(json)) return json.flatMap((item) => secretsInJson(name, item, options));
  return isRecord(json) ? Object.entries(json).flatMap(([field, item]) => secretsInJson(field, item, options)) : [];
}

const isSetting = (normal: string, value: string) =>
  SETTING_NAME.test(normal) ||
  (LIKELY_SETTING_NAME.test(normal) && readsAsSetting(value) && !/(PASSWORD|SECRET)$/.test(normal));

/** Whether a value is a secret though its name does not say so. */
function isSecretByLook(normal: string, value: string, { randomIsSecret }: Options): boolean {
  if (ID_NAME.test(normal)) return false;
  if (!UUID.test(value)) return randomIsSecret === true && looksGenerated(value);
  if (RESOURCE_ID_NAME.test(normal) || value.startsWith('00000000')) return false;
  return randomIsSecret === true || normal.endsWith('_API');
}

/** Decides where a variable's whole value must be redacted. */
function redactionScope(name: string, value: string, options: Options): 'nowhere' | 'afterName' | 'everywhere' {
  const normal = normalizeName(name);
  const isOutright = SECRET_NAME.test(normal) && !SETTING_NAME.test(normal);
  const mayBePath = !isOutright || SUFFIXED_SECRET_NAME.test(normal) || ROOTED_PATH.test(value);
  if (SWITCH.test(value) || (mayBePath && isPath(value))) return 'nowhere';
  if (ISSUED_TOKEN.test(value) && hasMixedRun(value, 8)) return 'everywhere';
  if (!isSensitiveName(name)) return isSecretByLook(normal, value, options) ? 'everywhere' : 'nowhere';
  if (isSetting(normal, value))
    return !UUID.test(value) && isSecretByLook(normal, value, { randomIsSecret: true }) ? 'everywhere' : 'nowhere';
  if (isOutright)
    return SUFFIXED_SECRET_NAME.test(normal) && readsAsSetting(value) && !/[a-z]\d+$/i.test(value)
      ? 'afterName'
      : 'everywhere';
  // The name only hints at a secret.
  if (CODE.test(value) || ADDRESS.test(value)) return 'nowhere';
  if (!readsAsSetting(value)) return 'everywhere';
  return couldBeOrdinary(value) && !/\d/.test(value) ? 'nowhere' : 'afterName';
}

/** Returns the secrets in one variable: its whole value, the parts of it that are secret, or nothing. */
export function secretsInVariable(name: string, given: string, options: Options = {}): Secret[] {
  const value = given.trim().replace(/^\$\{\w+:?[-=](.*)\}$/, '$1');
  const json = /^[{[]/.test(value) && attempt(() => JSON.parse(value) as unknown);
  const inFields = json ? secretsInJson(name, json, options) : [];
  if (inFields.length) return inFields;
  if (value.includes('-----BEGIN ')) return findPrivateKeys(value);

  const bearers = (value.match(/(?<=\b(Bearer|Basic) )[\w.+/=-]+/gi) ?? []).filter((token) => hasMixedRun(token, 8));
  const parts = [...findLogins(value), ...secretsInSettings(value), ...bearers.map((token) => ({ value: token }))];
  const path = /^[\w+:.-]+:\/\/[^/]*([^?#]*)/.exec(value)?.[1];
  if (path !== undefined) return [...parts, ...secretsInUrlPath(name, path, options), ...secretsInQuery(value)];
  if (parts.length && !SECRET_NAME.test(normalizeName(name))) return parts;
  const scope = redactionScope(name, value, options);
  if (scope === 'nowhere') return parts;
  if (scope === 'afterName' && !value.includes('\n')) return [...parts, ...labelled(name, value, true)];
  // One line of a value may be shown without the others.
  const lines = value.split('\n').map((line) => line.trim());
  return [...parts, ...[...new Set([value, ...lines])].flatMap((line) => labelled(name, line))];
}
