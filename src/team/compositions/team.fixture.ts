import { agent } from '../../../test/harness.js';
import { withTeam } from '../index.js';

/** A failure that is not retried, and that a rerun resumes. */
export const OUTAGE = { fail: { status: 401, message: 'The key has expired.' } };

export const json = (value) => JSON.stringify(value);
export const vote = (accept, reason = 'Because.', score = accept ? 1 : 0) => json({ reason, score, accept });
export const as = (name, more = {}) => ({ profile: { prompt: { systemPrompt: name } }, ...more });

/**
 * A team whose model is `answer(lastMessage, request)`. Each `play` opens the journal afresh, as a new process would.
 * The check `right` passes an answer that has "right" in it.
 */
export async function stage(answer, options = {}) {
  let stop;
  let requestsLeft = Infinity;
  const script = (request) => {
    if (requestsLeft-- > 0) return answer(request.messages.at(-1).text, request);
    stop.abort();
    return { fail: 'stall' };
  };
  const checks = {
    right: ({ text }) => text.includes('right'),
    broken: () => Promise.reject(new Error('The checker is down.')),
  };
  const place = await agent({ script, runtime: { checks }, ...options });
  const play = async (work, { key = 'team', stopAfter = Infinity, approve, ...more } = {}) => {
    [stop, requestsLeft] = [new AbortController(), stopAfter];
    const runtime = place.open();
    try {
      return await withTeam(runtime, { key, ...more }, (team) => work(team, () => stop.abort()), {
        signal: stop.signal,
        approve,
      });
    } finally {
      await runtime.close();
    }
  };
  return { ...place, play, requests: place.provider.requests };
}
