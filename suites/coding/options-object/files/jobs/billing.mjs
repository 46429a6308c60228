import { send as deliver } from '../mail.mjs';
import { later } from './queue.mjs';

export const receipt = (user, amount) => later('send', user.email, 'Receipt', `You paid ${amount}.`);

export function remind(users) {
  const rows = users.map(({ email, daysLate }) => [email, 'Payment due', `${daysLate} days late.`, daysLate > 30]);
  for (const row of rows) deliver(...row);
}
