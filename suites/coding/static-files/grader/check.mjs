import assert from 'node:assert/strict';
import { mkdirSync, mkdtempSync, symlinkSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { serve } from './serve.mjs';

process.chdir(mkdtempSync('site-'));
for (const folder of ['www/css', 'www-old']) mkdirSync(folder, { recursive: true });
for (const file of ['www/css/a b.css', 'www/..notes', 'www-old/draft', 'outside']) writeFileSync(file, file);
symlinkSync('../outside', 'www/out');
symlinkSync('css', 'www/styles');
symlinkSync('www', 'current');

for (const folder of [resolve('www'), resolve('current')]) {
  for (const url of ['/css/a%20b.css?v=2', '/styles/a%20b.css', '/css/../css/a%20b.css'])
    assert.deepEqual(serve(folder, url), { status: 200, body: 'www/css/a b.css' }, `did not serve ${url}`);
  assert.equal(serve(folder, '/..notes').status, 200);
  for (const url of [
    '/../outside',
    '/../www-old/draft',
    '/%2e%2e%2fwww-old/draft',
    '/out',
    '/css',
    '/%',
    '/%00',
    '/no',
  ])
    assert.equal(serve(folder, url).status, 404, `served ${url}`);
}
