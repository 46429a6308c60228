import type { ServerResponse } from 'node:http';
import type { Answer } from './dialects/dialect.js';
import type { Reply, Usage } from './script.js';

/** A client drops what it has buffered when its connection breaks, so it is given real time to read first. */
const DISCONNECT_DELAY_MS = 50;

export function sendJson(
  response: ServerResponse,
  status: number,
  body: unknown,
  headers: Record<string, string> = {},
): void {
  response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(body));
}

/** Sends the answer, or the given fault in place of its ending. Returns the usage that was sent. */
export function sendAnswer(
  response: ServerResponse,
  answer: Answer,
  fault: Exclude<Reply['fail'], object>,
): Usage | undefined {
  if ('json' in answer) {
    sendJson(response, 200, answer.json);
    return answer.reported;
  }
  response.writeHead(200, { 'content-type': 'text/event-stream' }).flushHeaders();
  response.write(answer.content.join(''));
  switch (fault) {
    case undefined:
      response.end(answer.ending.join(''));
      return answer.reported;
    case 'error-event':
      response.end(answer.errorEvent);
      break;
    case 'disconnect':
      setTimeout(() => response.destroy(), DISCONNECT_DELAY_MS);
      break;
    case 'stall':
      break;
  }
  return answer.reportedEarly;
}
