// An agent that can be improved: its answers really depend on its prompt.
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
