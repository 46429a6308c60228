// How denied calls count when a candidate is compared with its baseline. They never count in the candidate's favour.
import { byCodeUnit, clip } from '../../core/index.js';
import type { AttemptResult } from './types.js';

type Attempts = readonly AttemptResult[];

const MAX_TOOLS_NAMED = 8;

/** How many of these attempts' calls were denied, by tool. */
export function deniedCounts(attempts: Attempts): Record<string, number> {
  const counts = new Map<string, number>();
  for (const { tool } of attempts.flatMap(({ denied = [] }) => denied)) counts.set(tool, (counts.get(tool) ?? 0) + 1);
  return Object.fromEntries([...counts].sort(([a], [b]) => byCodeUnit(a, b)));
}

/** Formats the counts as in "send_email ×3, refund ×1". The text is empty if no call was denied. */
export function describeDenied(counts: Record<string, number>): string {
  const all = Object.entries(counts).map(([tool, count]) => `${clip(tool, 64)} ×${count}`);
  return [...all.slice(0, MAX_TOOLS_NAMED), ...(all.length > MAX_TOOLS_NAMED ? ['…'] : [])].join(', ');
}

export function groupedBy(attempts: Attempts, key: 'variant' | 'case'): Map<string, AttemptResult[]> {
  const groups = new Map<string, AttemptResult[]>();
  for (const attempt of attempts) {
    const group = groups.get(attempt[key]) ?? [];
    group.push(attempt);
    groups.set(attempt[key], group);
  }
  return groups;
}

const toolsDeniedIn = (attempts: Attempts) => new Map(Object.entries(deniedCounts(attempts)));

function meanOf(attempts: Attempts, name: 'score' | 'costUsd'): number | null {
  const values = attempts.map((attempt) => attempt[name]).filter((value) => value !== null);
  return values.length < attempts.length ? null : values.reduce((sum, value) => sum + value, 0) / values.length;
}

/** Adjusts the candidate's scores and costs on one case, so that denied calls give it no advantage. */
function discountedCase(baseline: Attempts, candidate: Attempts): AttemptResult[] {
  const [before, after] = [toolsDeniedIn(baseline), toolsDeniedIn(candidate)];
  const triedMore = [...after].some(
    ([tool, count]) => count / candidate.length > (before.get(tool) ?? 0) / baseline.length,
  );
  // In production the baseline's call would have run, so it may have lost only because it was being measured.
  const hindered = baseline.flatMap(({ denied = [], denialsGraded }) =>
    denialsGraded ? [] : denied.filter(({ by }) => by === 'measurement'),
  );
  const hadEasierJob = hindered.some(({ tool }) => !after.has(tool));
  const [score, ceiling] = [meanOf(candidate, 'score') ?? 0, meanOf(baseline, 'score') ?? 0];
  const countedScore = triedMore ? 0 : hadEasierJob && score > ceiling ? ceiling : undefined;

  // Nobody knows what the denied calls and the work after them would have cost, so no saving is credited.
  const [cost, floor] = [meanOf(candidate, 'costUsd'), meanOf(baseline, 'costUsd')];
  const looksCheaper = (after.size > 0 || hindered.length > 0) && cost !== null && floor !== null && cost < floor;
  return candidate.map((attempt) => ({
    ...attempt,
    score: countedScore ?? attempt.score,
    costUsd: looksCheaper ? floor : attempt.costUsd,
  }));
}

export interface Discounted {
  /** The candidate's attempts, with the scores and costs that count. */
  attempts: AttemptResult[];
  /** The cases that count with a lower score or a higher cost than was measured. */
  cases: string[];
  /**
   * The tools that the candidate was denied and the baseline never was. If there are any, it cannot be called better.
   */
  newlyDenied: string[];
}

export function discountDenials(baseline: Attempts, candidate: Attempts): Discounted {
  const isScored = ({ score }: AttemptResult) => score !== null;
  const others = groupedBy(baseline.filter(isScored), 'case');
  const attempts = candidate.filter((attempt) => !isScored(attempt));
  const cases: string[] = [];
  for (const [id, own] of groupedBy(candidate.filter(isScored), 'case')) {
    const other = others.get(id);
    const counted = other ? discountedCase(other, own) : own;
    if (counted.some(({ score, costUsd }, at) => score !== own[at]?.score || costUsd !== own[at]?.costUsd))
      cases.push(id);
    attempts.push(...counted);
  }
  const known = toolsDeniedIn(baseline);
  return { attempts, cases, newlyDenied: [...toolsDeniedIn(candidate).keys()].filter((tool) => !known.has(tool)) };
}
