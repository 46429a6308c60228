import { send } from '../mail.mjs';
import { later } from './queue.mjs';

export const receipt = ({ email }, amount) =>
  later('send', { to: email, subject: 'Receipt', body: `You paid ${amount}.` });

export function remind(users) {
  for (const { email, daysLate } of users)
    send({ to: email, subject: 'Payment due', body: `${daysLate} days late.`, urgent: daysLate > 30 });
}
