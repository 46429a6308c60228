import { send } from '../mail.mjs';

const actions = { send };
const waiting = [];

export const later = (action, ...args) => waiting.push({ action, args });

export function flush() {
  for (const { action, args } of waiting.splice(0)) actions[action](...args);
}
