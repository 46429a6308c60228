import { join } from 'node:path';
import { expect } from 'vitest';
import { entriesOf, openJournalAt } from '../src/journal/index.js';

/** What the requests of a conversation and of all beneath it cost, added up without the runtime's own bookkeeping. */
async function spentBeneath(journal, id) {
  const spent = { usd: 0, spawns: 0, settlements: 0 };
  for await (const { event } of entriesOf(journal, id)) {
    spent.usd += (event.charge?.usd ?? 0) + (event.charge?.assumedUsd ?? 0);
    spent.spawns += Number(event.type === 'worker_spawned');
    spent.settlements += Number(event.type === 'worker_settled');
  }
  expect(spent.settlements).toBe(spent.spawns);
  for (const worker of await journal.list('default', { parent: id }))
    spent.usd += await spentBeneath(journal, worker.id);
  return spent.usd;
}

/** Checks that a finished run's account holds nothing back, and has exactly what its requests cost. */
export async function auditLedgers(base, conversation, path = join(base, 'state/journal.db')) {
  const journal = openJournalAt(path, {});
  try {
    const { spent, held, inFlight } = (await journal.last(`~budget-${conversation}-1`)).event;
    const nothing = { usd: 0, tokens: 0, rounds: 0 };
    expect([held, inFlight]).toEqual([nothing, nothing]);
    const usd = await spentBeneath(journal, conversation);
    if (spent.usd) expect(spent.usd).toBeCloseTo(usd, 6);
    return { spent };
  } finally {
    await journal.close();
  }
}
