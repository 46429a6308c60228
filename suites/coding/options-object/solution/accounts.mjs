import { send } from './mail.mjs';

export const welcome = (user) => send({ to: user.email, subject: 'Welcome', body: `Hello, ${user.name}.` });

export const lock = (user) => send({ to: user.email, subject: 'Account locked', urgent: true });
