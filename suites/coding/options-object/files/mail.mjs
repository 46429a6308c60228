export const outbox = [];

export function send(to, subject, body = '', urgent = false) {
  outbox.push({ to, subject, body, urgent });
}
