import fc from 'fast-check';
import { expect, test } from 'vitest';
import { clip, keysIn, REDACTED, Secrets, scrub, secretsInVariable, withoutSecrets } from './index.js';

const KEY = 'mk_live_Zq8Lw3Nv6Tb1Xc9Rd4Fh7Jm2';
const keysOf = (variables) => [
  new Secrets(
    Object.entries(variables).flatMap(([name, value]) => secretsInVariable(name, value, { randomIsSecret: true })),
  ),
];
const shown = (text, variables) => scrub(text, keysOf(variables)).replaceAll(REDACTED, '█');

test.each([
  'PORT=3000',
  'NODE_ENV=production',
  'SORT_KEY=name',
  'PARTITION_KEY=customer_account_identifier',
  'AUTH_ENABLED=false',
  'AUTH=basic',
  'AUTH_PROVIDERS=google,github,facebook',
  'NEXTAUTH_URL=http://localhost:3000/api/auth',
  'DATABASE_URL=postgres://app@localhost:5432/app?sslmode=disable',
  'PROFILE_URL=http://localhost:3000/@ada',
  'MAX_TOKENS=100000',
  'TOKEN_TTL=15m',
  'PASSWORD_MIN_LENGTH=12',
  'PASSWORD_HASH_ALGORITHM=argon2id',
  'JWT_KEY_ALG=RS256',
  'TLS_KEY=./certs/server.key',
  'PASSWORD_STORE_DIR=/home/ada/.store',
  'MODEL=meta-llama/Llama-3.1-8B-Instruct',
  'GIT_SHA=9fceb02d0ae598e95dc970b74767f19372d61af8',
  'TENANT=3f2b8c1e-9a4d-4e7b-8c2f-1d5e6a7b9c0d',
  'GIT_CONFIG_KEY_0=safe.directory',
  'TOKENIZERS_PARALLELISM=false',
  'SERVICE_TOKEN=your-token-here',
  'SESSION_SECRET=<generate one>',
  'DB_PASSWORD=$POSTGRES_PASSWORD',
])('%s is plain: it stays readable, and commands get it', (line) => {
  const [name, value] = line.split(/=(.*)/);
  expect(shown(line, { [name]: value })).toBe(line);
  expect(withoutSecrets({ [name]: value })).toEqual({ [name]: value });
});

test.each([
  ['DB_PASSWORD=hunter2', 'DB_PASSWORD=█'],
  ['DB_PASSWORD=123', 'DB_PASSWORD=█'],
  ['DB_PASSWORD_ADMIN=swordfish', 'DB_PASSWORD_ADMIN=█'],
  ['MYSQL_PWD=root', 'MYSQL_PWD=█'],
  ['apiKey=letmein', 'apiKey=█'],
  ['BASIC_AUTH=ada:swordfish', 'BASIC_AUTH=█'],
  ['AWS_SECRET_ACCESS_KEY=/aB3dE5fG7hJ9kL1/mN2pQ4rS6tU8vW0xY', 'AWS_SECRET_ACCESS_KEY=█'],
  ['BILLING=sk-Zq8Lw3Nv6Tb1Xc9Rd4', 'BILLING=█'],
  ['DATABASE_URL=postgres://app:app@db/app', 'DATABASE_URL=postgres://app:█@db/app'],
  ['DATABASE_URL=postgres://app:p@ss/w0rd@db/app', 'DATABASE_URL=postgres://app:█@db/app'],
  ['REDIS_URL=redis://:sesame@cache', 'REDIS_URL=redis://:█@cache'],
  ['SOURCE=jdbc:mysql://db/app?user=ada&password=sesame', 'SOURCE=jdbc:mysql://db/app?user=ada&password=█'],
  ['SOURCE=Server=db;Password=sesame;Pooling=true', 'SOURCE=Server=db;Password=█;Pooling=true'],
  ['SOURCE=app:sesame@tcp(db:3306)/app', 'SOURCE=app:█@tcp(db:3306)/app'],
  ['WEBHOOK=https://hooks.example/T1/Zq8Lw3Nv6Tb1Xc9Rd4Fh7Jm2', 'WEBHOOK=https://hooks.example/T1/█'],
  ['HEADERS=Authorization: Bearer Zq8Lw3Nv6Tb1', 'HEADERS=Authorization: Bearer █'],
  ['CONFIG={"host":"db","password":"sesame"}', 'CONFIG={"host":"db","password":"█"}'],
])('%s is a secret: it is redacted, and withheld from commands', (line, expected) => {
  const [name, value] = line.split(/=(.*)/);
  expect(shown(line, { [name]: value })).toBe(expected);
  expect(withoutSecrets({ [name]: value })).toEqual({});
});

test('a password that is a common word is redacted beside its name, and source text stays whole', () => {
  const variables = { DB_PASSWORD: 'password', URL: 'postgres://postgres:postgres@db/app', SMTP_PASS: 'hunter2' };
  const source = 'chown postgres:postgres; const DB_PASSWORD = password;\n{ DB_PASSWORD: password, hunter25 }';
  expect(shown(source, variables)).toBe(source);
  expect(
    shown(`{"DB_PASSWORD":"password"} DB_PASSWORD: 'password' as hunter2\nDB_PASSWORD = password\n`, variables),
  ).toBe(`{"DB_PASSWORD":"█"} DB_PASSWORD: '█' as █\nDB_PASSWORD = █\n`);
});

test('a value is found in its escaped and encoded forms', () => {
  const value = 'Zq8"Lw3\\Nv6 Tb1/Xc9&ü$';
  const forms = [JSON.stringify(value).slice(1, -1), encodeURIComponent(value), 'Zq8\\"Lw3\\\\Nv6 Tb1/Xc9&\\u00fc$'];
  for (const form of forms) expect(shown(`<${form}>`, { SECRET: value })).toBe('<█>');
  for (const user of ['a', 'ab', 'abc']) expect(shown(btoa(`${user}:${KEY}`), { KEY })).toMatch(/^\w{2,6}█.{0,4}$/);
  expect(shown(Buffer.from(`KEY=${KEY}\nA=1\n`, 'utf16le').toString(), { KEY })).toBe('KEY=█\nA=1\n');
});

test('either half of a value that has been cut is redacted, and another key that begins alike is not', () => {
  for (let at = 4; at < KEY.length - 4; at++) {
    expect(shown(`x ${KEY.slice(0, at)}\n[9 characters cut]\n${KEY.slice(at)} y`, { KEY })).toBe(
      'x █\n[9 characters cut]\n█ y',
    );
    expect(shown(clip(KEY, at + 1), { KEY })).toBe('█…');
  }
  expect(shown(`${KEY.slice(0, 20)}...`, { KEY })).toBe('█...');
  const others = `mk_live_ mk_live_... ${KEY.slice(0, 20)}other, development`;
  expect(shown(others, { KEY, SECRET: 'development-only-secret' })).toBe(others);
});

test('no value survives among many that overlap, and scrubbing twice changes nothing more', () => {
  const word = fc.string({ unit: fc.constantFrom('a', 'b', '1'), minLength: 4, maxLength: 9 });
  fc.assert(
    fc.property(fc.array(word, { maxLength: 30 }), fc.array(word), (keys, others) => {
      const clean = scrub([...others, ...keys].join(''), keys);
      expect(keys.filter((key) => clean.includes(key))).toEqual([]);
      expect(scrub(clean, keys)).toBe(clean);
    }),
    { seed: 1 },
  );
});

test("the environment's keys include a URL's password, and leave out what could be a word", () => {
  const env = { DATABASE_URL: `postgres://app:${KEY}@db`, OPENAI_API_KEY: 'not-needed', COPY: `-k ${KEY}` };
  expect([keysIn(env), withoutSecrets(env)]).toEqual([[KEY], {}]);
});
