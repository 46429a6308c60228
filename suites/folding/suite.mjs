// Folding off against folding on. Each case is a logbook of 60 pages that can only be read in order, and its last page
// asks about early ones. With folding on those have left the context by then, so the agent must fetch them again.
import { createHash } from 'node:crypto';

const CASES = 12;
const PAGES = 60;
const ENTRIES = 24;
const GOODS = ['bolts', 'cable', 'filters', 'gaskets', 'lamps', 'pumps', 'seals', 'valves'];
const PORTS = ['Aberdeen', 'Bergen', 'Cadiz', 'Gdansk', 'Genoa', 'Riga', 'Tallinn', 'Valletta'];

const hashOf = (...seed) => createHash('sha256').update(seed.join()).digest('hex');
const pick = (count, ...seed) => Number.parseInt(hashOf(...seed).slice(0, 8), 16) % count;

function entryOf(...seed) {
  const [goods, port] = [GOODS, PORTS].map((names) => names[pick(names.length, names[0], ...seed)]);
  return { crate: hashOf(...seed).slice(0, 6), kilos: 1000 + pick(9000, 'kilos', ...seed), goods, port };
}

/** Each gives the question, its answer, and any line that it adds to a page. `early(n)` is an entry of an early page. */
const KINDS = {
  lookup: (early) => ({ question: `How many kg did crate ${early(0).crate} weigh?`, answer: early(0).kilos }),
  total(early) {
    const entries = [0, 1, 2].map(early);
    return {
      question: `How many kg did crates ${entries.map(({ crate }) => crate).join(', ')} weigh together?`,
      answer: entries.reduce((sum, { kilos }) => sum + kilos, 0),
    };
  },
  correction: (early) => ({
    added: { 20: `Correction: the scale read 37 kg too much for crate ${early(0).crate}.` },
    question: `How many kg did crate ${early(0).crate} really weigh?`,
    answer: early(0).kilos - 37,
  }),
};

function caseOf(book) {
  const [kind, ask] = Object.entries(KINDS)[book % 3];
  const nameOf = (page) => `log/${hashOf('page', book, page).slice(0, 8)}.txt`;
  const pageOf = (n) => 1 + 4 * n + pick(4, 'early', book, n);
  const early = (n) => entryOf(book, pageOf(n), pick(ENTRIES, 'entry', book, n));
  const { question, answer, added = {} } = ask(early);
  const files = {};
  for (let page = 1; page <= PAGES; page++) {
    const entries = Array.from({ length: ENTRIES }, (_, line) => entryOf(book, page, line)).map(
      ({ crate, goods, kilos, port }) => `Crate ${crate} of ${goods}, weighing ${kilos} kg, was loaded for ${port}.`,
    );
    const last = page < PAGES ? `Next page: ${nameOf(page + 1)}` : `Question: ${question}`;
    files[nameOf(page)] = `${[`Page ${page}`, ...entries, added[page] ?? [], last].flat().join('\n')}\n`;
  }
  return {
    id: `${kind}-${Math.floor(book / 3) + 1}`,
    task:
      `Read the logbook, starting at ${nameOf(1)}. Each page names the next, and the last asks a question about what ` +
      'you have read. End your reply with the line "Answer: N", where N is a number in plain digits.',
    files,
    graders: [{ matches: `/Answer:[\\s*]*${answer}\\D*$/i` }],
  };
}

export default {
  name: 'folding',
  matrix: {
    // With a search or a shell, an agent would skip the reading that is being measured. As axes of one value, these
    // hold under any profile.
    tools: [{ grep: false, list_files: false, execute_command: false, run_code: false }],
    'context.taskIndex': [false],
    folding: ['off', 'all'],
  },
  budget: { maxCostUsd: 3, maxRounds: 120, maxSeconds: 1800 },
  cases: Array.from({ length: CASES }, (_, book) => caseOf(book)),
};
