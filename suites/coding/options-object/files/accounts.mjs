import { send } from './mail.mjs';

export const welcome = (user) => send(user.email, 'Welcome', `Hello, ${user.name}.`);

export const lock = (user) => send(user.email, 'Account locked', undefined, true);
