import { join } from 'node:path';
import { OPUS, world } from '../../../test/harness.js';
import { improve } from './index.js';

export const RULE = 'Answer in capitals.';

const SPLITS = { train: ['ant', 'bee'], selection: ['cat', 'dog'], final: ['eel', 'fox'] };

export const CASES = Object.entries(SPLITS).flatMap(([split, words]) =>
  words.map((word) => ({ id: word, split, task: `Say ${word}.`, graders: [{ equals: word.toUpperCase() }] })),
);

/** A model that passes a case only if its system prompt has the rule, or that very answer. */
export function obeying({ system, text }) {
  const [, word] = /Say (\w+)\./.exec(text);
  return system.includes(RULE) || system.includes(word.toUpperCase()) ? word.toUpperCase() : word;
}

/** A world with a suite and a profile in files. `search` searches the prompt, unconfined unless told otherwise. */
export async function searching({ script = obeying, files = {}, env = {} } = {}) {
  const suiteFile = JSON.stringify({ cases: CASES });
  const place = await world({ script, env, files: { 'agent.md': 'Be kind.\n', 'words.json': suiteFile, ...files } });
  const runtime = { model: OPUS, env: place.env, journal: join(place.base, 'state/journal.db') };
  const [suite, profile] = ['words.json', 'agent.md'].map((name) => join(place.root, name));
  const events = [];
  const search = (request, options = {}) =>
    improve(
      { suite, profile, surface: 'prompt', ...request },
      { runtime, sandbox: false, onEvent: (event) => events.push(event), ...options },
    );
  return { ...place, suite, profile, runtime, events, search };
}
