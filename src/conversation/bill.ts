import { type Amounts, type Bill, type Charge } from '../journal/index.js';

export const emptyBill = (): Bill => ({
  usage: { inputTokens: 0, cacheReadTokens: 0, cacheWriteTokens: 0, outputTokens: 0 },
  knownUsd: 0,
  assumedUsd: 0,
  unknownRequests: 0,
  rounds: 0,
});

export function addBill(bill: Bill, { usage, knownUsd, assumedUsd, unknownRequests, rounds }: Bill, sign = 1): void {
  bill.usage.inputTokens += sign * usage.inputTokens;
  bill.usage.cacheReadTokens += sign * usage.cacheReadTokens;
  bill.usage.cacheWriteTokens += sign * usage.cacheWriteTokens;
  bill.usage.outputTokens += sign * usage.outputTokens;
  bill.knownUsd += sign * knownUsd;
  bill.assumedUsd += sign * assumedUsd;
  bill.unknownRequests += sign * unknownRequests;
  bill.rounds += sign * rounds;
}

export const billOf = ({ usage, usd, assumedUsd }: Charge, rounds = 0): Bill => ({
  usage: usage ?? emptyBill().usage,
  knownUsd: usd ?? 0,
  assumedUsd: assumedUsd ?? 0,
  unknownRequests: Number(usd === null || assumedUsd !== undefined),
  rounds,
});

export const addCharge = (bill: Bill, charge: Charge): void => addBill(bill, billOf(charge));

/** What a bill takes from a budget. */
export const amountsOf = ({ usage, knownUsd, assumedUsd, rounds }: Bill): Amounts => ({
  usd: knownUsd + assumedUsd,
  tokens: usage.inputTokens + usage.outputTokens,
  rounds,
});

export const costUsdOf = ({ unknownRequests, knownUsd }: Bill): number | null => (unknownRequests ? null : knownUsd);
