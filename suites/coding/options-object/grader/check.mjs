import assert from 'node:assert/strict';
import { lock, welcome } from './accounts.mjs';
import { receipt, remind } from './jobs/billing.mjs';
import { flush } from './jobs/queue.mjs';
import { outbox, send } from './mail.mjs';

const to = 'user@example.com';
const user = { email: to, name: 'User', daysLate: 31 };
assert.throws(() => send(to, 'Old form'), TypeError);
send({ to, subject: 'New form' });
receipt(user, '$5');
welcome(user);
lock(user);
remind([user]);
flush();
assert.deepEqual(outbox, [
  { to, subject: 'New form', body: '', urgent: false },
  { to, subject: 'Welcome', body: 'Hello, User.', urgent: false },
  { to, subject: 'Account locked', body: '', urgent: true },
  { to, subject: 'Payment due', body: '31 days late.', urgent: true },
  { to, subject: 'Receipt', body: 'You paid $5.', urgent: false },
]);
