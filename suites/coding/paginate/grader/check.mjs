import assert from 'node:assert/strict';
import { paginate } from './paginate.mjs';

const items = [1, 2, 3, 4, 5];
assert.deepEqual(paginate(items, 1, 2), { items: [1, 2], page: 1, pages: 3, hasNext: true });
assert.deepEqual(paginate(items, 3, 2), { items: [5], page: 3, pages: 3, hasNext: false });
assert.deepEqual(paginate(items, 9, 2), paginate(items, 3, 2));
assert.deepEqual(paginate(items, -1, 2), paginate(items, 1, 2));
assert.deepEqual(paginate(items, 1, 5), { items, page: 1, pages: 1, hasNext: false });
assert.deepEqual(paginate([], 1, 2), { items: [], page: 1, pages: 1, hasNext: false });
