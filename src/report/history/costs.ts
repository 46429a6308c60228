// A conversation's costs, and what they would have been otherwise, are a pure function of its history.

import { addBill, addCharge, emptyBill } from '../../conversation/index.js';
import type { Bill, Usage } from '../../journal/index.js';
import { type CacheBreak, findCacheBreaks } from './breaks.js';
import type { CallRecord, ConversationHistory, RequestRecord } from './read.js';
import { addSplit, type CostSplit, emptySplit, priceUsage, splitCharge, uncachedRate } from './split.js';
import { ratesAt, tokenScale, withoutFolding } from './unfolded.js';

export const SCENARIOS = ['paid', 'noFolding', 'noCaching', 'neither'] as const;
export type Scenario = (typeof SCENARIOS)[number];

export const SCENARIO_LABELS: Record<Scenario, string> = {
  paid: 'This run',
  noFolding: 'Without folding',
  noCaching: 'Without caching',
  neither: 'With neither',
};

/** Totals hold only what can be combined over the conversations of a run. */
export interface Totals {
  bill: Bill;
  rounds: number;
  scenarios: Record<Scenario, CostSplit>;
  /** Only requests with a count and a price list are compared. The others enter every scenario at their known cost. */
  compared: number;
  requests: number;
  /** The peak and the overflows are those that the run would have had without folding. */
  peakTokens: number;
  overflows: number;
}

export interface ResultCost {
  call: CallRecord;
  tokens: number;
  madeIn: number;
  /** The result was in the prompt of this many rounds. */
  rounds: number;
  folded: boolean;
  /** The cost is null if any of those rounds has no count or no price. */
  usd: number | null;
}

export interface Costs {
  totals: Totals;
  rounds: RequestRecord[];
  breaks: CacheBreak[];
  /** The results that cost most come first. */
  results: ResultCost[];
}

export const emptyTotals = (): Totals => ({
  bill: emptyBill(),
  rounds: 0,
  scenarios: { paid: emptySplit(), noFolding: emptySplit(), noCaching: emptySplit(), neither: emptySplit() },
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

function costByScenario(request: RequestRecord, unfolded: Usage | undefined): Record<Scenario, CostSplit> | undefined {
  const { rates, charge, purpose } = request;
  if (!rates || !charge.usage || !unfolded || charge.usd === null) return undefined;
  const paid = splitCharge(request);
  const longRates = ratesAt(request, rates, unfolded.inputTokens);
  const withOther = (split: CostSplit) => ({ ...split, other: paid.other });
  // With no cache there is nothing to keep warm.
  const unlessRenewal = (split: CostSplit) => (purpose === 'renewal' ? emptySplit() : withOther(split));
  return {
    paid,
    noFolding: withOther(priceUsage(unfolded, longRates)),
    noCaching: unlessRenewal(priceUsage(uncached(charge.usage), rates)),
    neither: unlessRenewal(priceUsage(uncached(unfolded), longRates)),
  };
}

/**
 * A result is paid for once as new text, and then in each round at what that round paid for a token of older text.
 * Running sums of those prices keep this linear.
 */
function resultCosts(calls: readonly CallRecord[], rounds: readonly RequestRecord[], scale: number): ResultCost[] {
  const runningSums = [{ fresh: 0, carried: 0, unknown: 0 }];
  let [carried, unknown] = [0, 0];
  for (const { charge, rates, size } of rounds) {
    const { usage } = charge;
    const fresh = usage && rates ? uncachedRate(usage, rates) : 0;
    if (usage && rates) {
      const readShare = Math.min(1, usage.cacheReadTokens / Math.max(1, usage.inputTokens - size.added * scale));
      carried += readShare * rates.cacheRead + (1 - readShare) * fresh;
    } else unknown++;
    runningSums.push({ fresh, carried, unknown });
  }

  return calls
    .flatMap((call): ResultCost[] => {
      if (!call.inPrompt) return [];
      const { madeIn, foldedAfter } = call.inPrompt;
      const lastIn = foldedAfter ?? rounds.length;
      const [before, first, last] = [runningSums[madeIn], runningSums[madeIn + 1], runningSums[lastIn]];
      if (!before || !first || !last || lastIn === madeIn) return [];
      const tokens = call.inPrompt.tokens * scale;
      const usd = last.unknown > before.unknown ? null : tokens * (first.fresh + last.carried - first.carried);
      return [{ call, tokens, madeIn, rounds: lastIn - madeIn, folded: foldedAfter !== undefined, usd }];
    })
    .sort((a, b) => (b.usd ?? 0) - (a.usd ?? 0) || b.tokens * b.rounds - a.tokens * a.rounds);
}

export function computeCosts({ requests, calls, toolUsd }: ConversationHistory): Costs {
  const rounds = requests.filter(({ round }) => round);
  const scale = tokenScale(rounds);
  const { usages, removed, peakTokens, overflows } = withoutFolding(requests, scale);
  const totals = { ...emptyTotals(), rounds: rounds.length, requests: requests.length, peakTokens, overflows };

  for (const request of requests) {
    addCharge(totals.bill, request.charge);
    const scenarios = costByScenario(request, usages.get(request));
    if (scenarios) totals.compared++;
    for (const scenario of SCENARIOS)
      addSplit(totals.scenarios[scenario], scenarios?.[scenario] ?? splitCharge(request));
  }
  totals.bill.knownUsd += toolUsd;
  for (const scenario of SCENARIOS) totals.scenarios[scenario].other += toolUsd;
  return {
    totals,
    rounds,
    breaks: findCacheBreaks(rounds, removed, scale),
    results: resultCosts(calls, rounds, scale),
  };
}
