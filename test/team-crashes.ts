// A tree of three levels, killed outright after a seeded random write to the journal, and then continued.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { SqliteJournal } from '../src/journal/index.js';
import { casting, partOf } from './cast.js';
import { commandLine } from './command.js';
import { auditLedgers } from './ledgers.js';
import { LEAVES, ROLES } from './three-levels.js';

/** How many writes a whole run makes depends on which news arrives together. */
const WRITES = { fewest: 125, most: 150 };

/** Takes the points `from` up to `to` of one seeded sequence, so that several files can share it out. */
export function teamCrashTests(from, to) {
  const points = fc.sample(fc.noBias(fc.integer({ min: 1, max: WRITES.most })), { seed: 5, numRuns: to }).slice(from);
  test.each(points)('a tree killed at write %i resumes to the same result', async (point) => {
    const { longhaul, read, provider, journal, base } = await commandLine({ script: casting(ROLES) });
    const flags = ['--team', '--max-cost', '20', '--max-workers', '3'];
    const first = await longhaul([...flags, 'lead'], { env: { LONGHAUL_CRASH_AT: `written:${point}` } });
    expect(first.signal === 'SIGKILL' || (point > WRITES.fewest && first.code === 0)).toBe(true);
    const before = [...provider.requests];
    const finished = await settledIn(journal);

    const { code, stdout, report } = await longhaul(['--continue']);
    expect([code, stdout, provider.refusals]).toEqual([0, 'total 46\n', []]);
    expect(read('log').trim().split('\n').sort()).toEqual(LEAVES);
    const askedAgain = provider.requests.slice(before.length).map((seen) => partOf(ROLES, seen).task);
    expect(askedAgain.filter((task) => finished.includes(task))).toEqual([]);
    expect(report.prefix_breaks).toEqual([]);
    const { spent } = await auditLedgers(base, report.conversation, journal);
    expect(spent.usd).toBeGreaterThanOrEqual(report.known_cost_usd - 1e-6);
  });
}

/** The tasks whose turns have ended. */
async function settledIn(path) {
  const journal = new SqliteJournal(path);
  const beneath = async (parent) => {
    const tasks = [];
    for (const { id } of await journal.list('default', { parent })) {
      const events = (await journal.read(id, 0, 1000)).map(({ event }) => event);
      if (events.some(({ type }) => type === 'turn_finished')) tasks.push(events.find(({ task }) => task).task);
      tasks.push(...(await beneath(id)));
    }
    return tasks;
  };
  return beneath(undefined).finally(() => journal.close());
}
