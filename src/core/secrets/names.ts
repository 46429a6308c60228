// Patterns for what a variable's name says about its value. They apply to the result of `normalizeName`.

/** The short words for a password, which are often joined to another word, as in `DBPASS`. `BYPASS` is not one. */
const PASSWORD = String.raw`(?<!ASK|BY|COM|HIGH|LOW|MULTI|RENDER)PASS|(?<!^|^OLD)PWD|PSWD?|(^|_|DB|SQL|ADMIN|ROOT)PW`;
const PHRASE = 'PASSWORD|PASSWD|PASSPHRASE|PASSCODE|SECRET|MNEMONIC|(PASS|SEED|RECOVERY|BACKUP|WALLET)_?(PHRASE|WORDS)';
const SENSITIVE_NAME = new RegExp(
  `((KEY|TOKEN|CREDENTIAL|${PHRASE})S?|${PASSWORD}|(^|_)(AUTH|AUTHORIZATION|PAT|PSK|CREDS|DSN|COOKIE|SALT|PEPPER|HMAC|WALLET_SEED))(_|$)`,
);
/** Names that say outright that their value is a secret. */
export const SECRET_NAME = new RegExp(
  `(${PHRASE})S?(_|$)|(TOKEN|CREDENTIALS?|(API|ACCESS|PRIVATE|ENCRYPTION|SIGNING|MASTER|LICENSE|AUTH)_?KEY|${PASSWORD}|(^|_)(PAT|PSK|SALT|PEPPER|WALLET_SEED))(_\\d+)?$|^AWS_BEARER_TOKEN`,
);
/**
 * Names with more words after the word for a secret, such as `PASSWORD_CHECKER`, which may only be about a secret.
 * Suffixes such as `_PROD` do not match, because `PASSWORD_PROD` does hold one.
 */
export const SUFFIXED_SECRET_NAME = new RegExp(
  `(${PHRASE})S?_(?!(.*_)?(\\d+|ADMIN|BASE|DEV|KEYS?|LIVE|NEW|OLD|PROD|PRODUCTION|ROOT|STAGING|TEST|TOKEN|VALUE|${PHRASE})$)`,
);
/** Names of settings that mention a secret without holding one, such as `PASSWORD_MIN_LENGTH` and `SORT_KEY`. */
export const SETTING_NAME =
  /_(ALG|ALGO|ALGORITHM|ARN|AUDIENCE|BACKEND|COST|DAYS|DIR|DOMAIN|EMAIL|ENABLED|ENDPOINT|EXPIR[A-Z]*(_IN)?|FIELD|FILE|HEADER|HOST|ISSUER|LEN|LENGTH|LIFETIME|LIMIT|METHOD|MINUTES|MODE|MS|NAME|PATH|POLICY|PREFIX|PROVIDERS?|REGION|REQUIRED|ROUNDS|SCOPES?|SECONDS|SIZE|STORE|STRATEGY|TIMEOUT|TTL|TYPE|URI|URL|USER|USERNAME|VERSION)$|(^|_)(CACHE|FOREIGN|OBJECT|PARTITION|PUBLIC|ROUTING|S3|SORT)_KEY$|(^|_)(BOS|EOS|MAX|PAD|STOP)_TOKEN$/;
export const ID_NAME =
  /(^|_)(ID|SHA\d*|COMMIT|REVISION|VERSION|DIGEST|HASH|CHECKSUM|PUBLIC|CERT|CERTIFICATE|CA|BUCKET|HOST|IMAGE)(_|$)/;

/** Names that are settings if their value reads as one. `STORAGE_KEY` may also hold a real key. */
export const LIKELY_SETTING_NAME =
  /_(ADAPTER|ADDR|ADDRESS|AGE|ATTEMPTS|CLAIMS?|CLASS(ES)?|CLIENT_ID|COLUMN|COOKIE|COUNT|DRIVER|ENCODER|ENCODING|ENGINE|FLOW|FORMAT|GRANTS?|GUARD|HANDLER|HASHERS?|HOSTS|INTERVAL|LABEL|LOCATION|MANAGER|MODEL|MODULE|NAMESPACE|ORIGINS?|PAGE|PARAM|PORT|REALM|REDIRECT|ROLES?|ROUTE|SAMESITE|SCHEMA|SCHEME|SERVERS?|SERVICE|SOURCE|SPACE|STORAGE|SUBJECT|SUFFIX|TABLE|TEMPLATE|TENANT|TOPIC|VALIDATORS?)$|(^|_)(CONFIG|GROUP|IDEMPOTENCY|INDEX|LOCALE|LOCK|METADATA|PRIMARY|PROJECT|QUERY|QUEUE|SETTINGS|SHARD|STATE|STORAGE|THEME)_KEY$|(^|_)(MAX|MIN|NUM)_/;
/** Under these names a UUID only identifies a resource, and gives no access to it. */
export const RESOURCE_ID_NAME =
  /ID$|(^|_)(ACCOUNT|APP|APPLICATION|AUDIENCE|CLIENT|INSTANCE|NAMESPACE|ORG|ORGANI[SZ]ATION|PROJECT|SUBSCRIPTION|TEAM|TENANT|USER|WORKSPACE)$/;

/** Converts to upper snake case, so that `apiKey`, `api-key` and `API_KEY` are the same name. */
export const normalizeName = (name: string): string =>
  name
    .replace(/([a-z])([A-Z])/g, '$1_$2')
    .replace(/\W/g, '_')
    .toUpperCase();

export const isSensitiveName = (name: string): boolean =>
  SENSITIVE_NAME.test(normalizeName(name)) && !/^GIT_CONFIG_KEY_\d+$/.test(name);
