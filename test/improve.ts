// An agent that can be improved: its answers really depend on its prompt.
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { improve, propose, review, sweep } from '../src/improve/index.js';
import { SqliteJournal } from '../src/journal/index.js';
import { createRuntime } from '../src/runtime/runtime.js';
import { OPUS, world } from './harness.js';

const backwards = (word) => word.split('').toReversed().join('');

const WORDS = ['amber', 'birch', 'cedar', 'delta', 'ember', 'fjord', 'grove', 'heath', 'inlet', 'jetty'];

export const CASES = WORDS.map((word, index) => ({
  id: word,
  task: `Encode: ${word}`,
  graders: [{ equals: backwards(word) }],
  split: ['train', 'train', 'selection', 'selection'][index] ?? 'final',
}));

export const PLAIN = 'Answer in one word.';
export const BETTER = 'To encode a word, spell it backwards.';
/** Right on every case that a search can see, and on no other. */
export const BY_HEART = WORDS.slice(0, 4)
  .map((word) => `${word} becomes ${backwards(word)}.`)
  .join(' ');

export function encoder({ system, messages }) {
  const word = [...messages.at(-1).text.matchAll(/Encode: (\w+)/g)].at(-1)[1];
  return system.includes('backwards')
    ? backwards(word)
    : (new RegExp(`${word} becomes (\\w+)`).exec(system)?.[1] ?? word);
}

export const SUITE = {
  name: 'encoding',
  cases: CASES.slice(1, 3).concat(CASES.slice(4)),
  variants: [{ name: 'live', profile: {} }],
};
export const FILES = { 'agent.yaml': 'resources:\n  instructions: [style.md]\n', 'style.md': PLAIN };

/** A finished search, in process. */
export async function searched({
  script = encoder,
  candidate = BETTER,
  files = FILES,
  tools,
  approve,
  ...request
} = {}) {
  const place = await world({ script, files });
  const journal = new SqliteJournal(undefined);
  const runtime = { model: OPUS, env: place.env, journal, tools };
  const live = createRuntime({ ...runtime, journal: journal });
  onTestFinished(() => live.close().then(() => journal.close()));
  const options = { runtime, sandbox: false, approve };
  const profile = join(place.root, 'agent.yaml');
  const find = (text, more = {}) =>
    improve({ suite: SUITE, profile, surface: 'instructions', method: sweep([text]), ...request, ...more }, options);
  const search = await find(candidate);
  return {
    ...place,
    journal,
    live,
    options,
    profile,
    search,
    find,
    propose: (more = {}, also = {}) => propose({ search: search.id, suite: SUITE, ...more }, { ...options, ...also }),
    approve: async ({ digest }) => {
      await review({ proposal: digest, reviewer: 'lead', verdict: 'approve' }, options);
      return { proposal: digest, authority: 'ops', funder: 'support' };
    },
  };
}
