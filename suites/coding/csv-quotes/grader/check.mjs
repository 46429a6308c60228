import assert from 'node:assert/strict';
import { parseCsv } from './csv.mjs';

assert.deepEqual(parseCsv('"a,b","say ""hi""",c'), [['a,b', 'say "hi"', 'c']]);
assert.deepEqual(parseCsv('"one\r\n\r\ntwo"\r\nthree\r\n'), [['one\r\n\r\ntwo'], ['three']]);
assert.deepEqual(parseCsv('\ufeff"id",name'), [['id', 'name']]);
assert.deepEqual(parseCsv('5" disk,x'), [['5" disk', 'x']]);
assert.deepEqual(parseCsv(',a,,'), [['', 'a', '', '']]);
assert.deepEqual(parseCsv('a\n\n\r\nb\n'), [['a'], ['b']]);
assert.deepEqual(parseCsv('""\n'), [['']]);
assert.deepEqual(parseCsv(''), []);
assert.throws(() => parseCsv('a,"b\nc'), SyntaxError);
