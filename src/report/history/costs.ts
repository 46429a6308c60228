// Where a conversation's money went, and what it would have cost otherwise. A pure function of its story.

import { addBill, addCharge, emptyBill } from '../../conversation/index.js';
import type { Bill, Usage } from '../../journal/index.js';
import { type Break, breaksIn } from './breaks.js';
import type { CallRecord, Request, Story } from './read.js';
import { addSplit, freshRate, noCost, paidFor, type Split, splitOf } from './split.js';
import { ratesAt, scaleOf, withoutFolding } from './unfolded.js';

export const SCENARIOS = ['paid', 'noFolding', 'noCaching', 'neither'] as const;
export type Scenario = (typeof SCENARIOS)[number];

export const SCENARIO_WORDS: Record<Scenario, string> = {
  paid: 'This run',
  noFolding: 'Without folding',
  noCaching: 'Without caching',
  neither: 'With neither',
};

/** What can be added up over the conversations of a run. */
export interface Totals {
  bill: Bill;
  rounds: number;
  scenarios: Record<Scenario, Split>;
  /** Requests with a count and a price list. The others stand in every scenario at what they are known to have cost. */
  compared: number;
  requests: number;
  /** Without folding. */
  peakTokens: number;
  overflows: number;
}

export interface ResultCost {
  call: CallRecord;
  tokens: number;
  madeIn: number;
  /** How many rounds sent it. */
  rounds: number;
  folded: boolean;
  /** Null if any of them has no count or no price. */
  usd: number | null;
}

export interface Costs {
  totals: Totals;
  rounds: Request[];
  breaks: Break[];
  /** The dearest first. */
  results: ResultCost[];
}

export const emptyTotals = (): Totals => ({
  bill: emptyBill(),
  rounds: 0,
  scenarios: { paid: noCost(), noFolding: noCost(), noCaching: noCost(), neither: noCost() },
  compared: 0,
  requests: 0,
  peakTokens: 0,
  overflows: 0,
});

export function addTotals(sum: Totals, more: Totals): void {
  addBill(sum.bill, more.bill);
  for (const scenario of SCENARIOS) addSplit(sum.scenarios[scenario], more.scenarios[scenario]);
  for (const count of ['rounds', 'compared', 'requests', 'overflows'] as const) sum[count] += more[count];
  sum.peakTokens = Math.max(sum.peakTokens, more.peakTokens);
}

const uncached = (usage: Usage): Usage => ({ ...usage, cacheReadTokens: 0, cacheWriteTokens: 0 });

function scenariosOf(request: Request, unfolded: Usage | undefined): Record<Scenario, Split> | undefined {
  const { rates, charge, purpose } = request;
  if (!rates || !charge.usage || !unfolded || charge.usd === null) return undefined;
  const paid = paidFor(request);
  const longRates = ratesAt(request, rates, unfolded.inputTokens);
  const withOther = (split: Split) => ({ ...split, other: paid.other });
  // With no cache there is nothing to keep warm.
  const ifNeeded = (split: Split) => (purpose === 'renewal' ? noCost() : withOther(split));
  return {
    paid,
    noFolding: withOther(splitOf(unfolded, longRates)),
    noCaching: ifNeeded(splitOf(uncached(charge.usage), rates)),
    neither: ifNeeded(splitOf(uncached(unfolded), longRates)),
  };
}

/**
 * A result is paid for once as new text, and then in each round at what that round paid for a token of older text.
 * Running sums of those prices keep this linear.
 */
function resultCosts(calls: readonly CallRecord[], rounds: readonly Request[], scale: number): ResultCost[] {
  const upTo = [{ fresh: 0, carried: 0, unknown: 0 }];
  let [carried, unknown] = [0, 0];
  for (const { charge, rates, size } of rounds) {
    const { usage } = charge;
    const fresh = usage && rates ? freshRate(usage, rates) : 0;
    if (usage && rates) {
      const readShare = Math.min(1, usage.cacheReadTokens / Math.max(1, usage.inputTokens - size.added * scale));
      carried += readShare * rates.cacheRead + (1 - readShare) * fresh;
    } else unknown++;
    upTo.push({ fresh, carried, unknown });
  }

  return calls
    .flatMap((call): ResultCost[] => {
      if (!call.life) return [];
      const { madeIn, foldedAfter } = call.life;
      const lastIn = foldedAfter ?? rounds.length;
      const [before, first, last] = [upTo[madeIn], upTo[madeIn + 1], upTo[lastIn]];
      if (!before || !first || !last || lastIn === madeIn) return [];
      const tokens = call.life.tokens * scale;
      const usd = last.unknown > before.unknown ? null : tokens * (first.fresh + last.carried - first.carried);
      return [{ call, tokens, madeIn, rounds: lastIn - madeIn, folded: foldedAfter !== undefined, usd }];
    })
    .sort((a, b) => (b.usd ?? 0) - (a.usd ?? 0) || b.tokens * b.rounds - a.tokens * a.rounds);
}

export function costsOf({ requests, calls, toolUsd }: Story): Costs {
  const rounds = requests.filter(({ round }) => round);
  const scale = scaleOf(rounds);
  const { usages, removed, peakTokens, overflows } = withoutFolding(requests, scale);
  const totals = { ...emptyTotals(), rounds: rounds.length, requests: requests.length, peakTokens, overflows };

  for (const request of requests) {
    addCharge(totals.bill, request.charge);
    const scenarios = scenariosOf(request, usages.get(request));
    if (scenarios) totals.compared++;
    for (const scenario of SCENARIOS) addSplit(totals.scenarios[scenario], scenarios?.[scenario] ?? paidFor(request));
  }
  totals.bill.knownUsd += toolUsd;
  for (const scenario of SCENARIOS) totals.scenarios[scenario].other += toolUsd;
  return { totals, rounds, breaks: breaksIn(rounds, removed, scale), results: resultCosts(calls, rounds, scale) };
}
