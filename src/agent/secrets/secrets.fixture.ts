// Made-up secrets, and a way to look for them in everything that a run sent or stored.
import { generateKeyPairSync } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { REDACTED } from '../../core/index.js';

export const KEY = 'mk_live_Zq8Lw3Nv6Tb1Xc9Rd4Fh7Jm2';
export const OTHER = 'Yp5Ks2Gd8Wn4Ue7Ha3Vr6Bt9Cx1M';
export const ENV = `PORT=3000\nAPI_KEY=${KEY}\nDB_PASSWORD=hunter2\n`;
export const ENV_AS_SHOWN = `PORT=3000\nAPI_KEY=${REDACTED}\nDB_PASSWORD=${REDACTED}\n`;

export function keyPair() {
  const { privateKey, publicKey } = generateKeyPairSync('rsa', {
    modulusLength: 1024,
    privateKeyEncoding: { type: 'pkcs1', format: 'pem' },
    publicKeyEncoding: { type: 'spki', format: 'pem' },
  });
  const lines = privateKey.split('\n').filter((line) => line.length > 8 && !line.startsWith('-'));
  return { privateKey, publicKey, lines };
}

/** Returns the `values` that reached the provider, the journal or its blobs. */
export function leaked({ provider, base }, values = [KEY, OTHER, 'hunter2']) {
  const folder = join(base, 'state');
  const stored = readdirSync(folder)
    .filter((name) => name.startsWith('journal.db'))
    .map((name) => readFileSync(join(folder, name), 'latin1'));
  const all = [JSON.stringify(provider.requests), ...stored].join('');
  return values.filter((value) => all.includes(value));
}
