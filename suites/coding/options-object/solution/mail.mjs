export const outbox = [];

export function send(mail) {
  if (typeof mail !== 'object') throw new TypeError('send takes { to, subject, body, urgent }.');
  const { to, subject, body = '', urgent = false } = mail;
  outbox.push({ to, subject, body, urgent });
}
