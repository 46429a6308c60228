// A session is one run of an analysis. It holds what the phases share, and the record that they update.

import type { Approve } from '../../agent/index.js';
import { costUsdOf } from '../../conversation/index.js';
import { type Clock, type Env, LonghaulError, queue } from '../../core/index.js';
import type { Bill, Journal, PrefixBreak } from '../../journal/index.js';
import { type ExtendedAssignment, type Team, TreeReader, type WorkerResult } from '../../workers/index.js';
import type { Environment } from '../environment/index.js';
import { type AnalysisRecord, type Cost, sumCosts, writeRecord } from './record.js';
import type { AnalysisEvent, AnalysisOptions, AnalysisRequest } from './request.js';

/** Says why an analysis ended without succeeding. */
export type EarlyEnding = Pick<WorkerResult, 'error' | 'failedIn'> & {
  outcome: Exclude<AnalysisRecord['outcome'], 'running' | 'succeeded'>;
};

export interface AnalysisContext extends Pick<AnalysisOptions, 'urls' | 'embeddingModel'> {
  dir: string;
  request: AnalysisRequest;
  environment: Environment;
  /** The names of the tools that the analysis registered. */
  tools: readonly string[];
  journal: Journal;
  env: Env;
  clock: Clock;
  approve: Approve | undefined;
  emit: (event: AnalysisEvent) => void;
}

const billToCost = (bill: Bill): Cost => ({
  costUsd: costUsdOf(bill),
  knownCostUsd: bill.knownUsd,
  rounds: bill.rounds,
  usage: bill.usage,
});

export const toEarlyEnding = ({ outcome, error, failedIn }: WorkerResult): EarlyEnding => ({
  outcome: outcome === 'succeeded' || outcome === 'cancelled' ? 'failed' : outcome,
  error,
  failedIn,
});

export class Session {
  readonly prefixBreaks: PrefixBreak[] = [];
  readonly #workers: TreeReader;
  readonly #serially = queue();

  constructor(
    readonly context: AnalysisContext,
    readonly team: Team,
    readonly record: AnalysisRecord,
  ) {
    this.#workers = new TreeReader(context.journal, { id: team.conversation });
  }

  /** Throws if the worker cannot start, because that is a configuration error which the next worker would hit too. */
  async run<Output>(assignment: ExtendedAssignment<Output>): Promise<WorkerResult<Output>> {
    const result = await this.team.run(assignment);
    if (result.failedIn === 'start' && result.error) throw new LonghaulError(result.error.code, result.error.message);
    this.prefixBreaks.push(...result.prefixBreaks);
    return result;
  }

  notify(message: string): void {
    this.context.emit({ type: 'notice', message });
  }

  /** Updates the record's cost, and writes the record. */
  save(): Promise<void> {
    const { record, team, context } = this;
    return this.#serially(async () => {
      const { conversation } = team;
      const cost = sumCosts((await this.#workers.read()).map(({ bill }) => billToCost(bill)));
      record.runs = [...record.runs.filter((run) => run.conversation !== conversation), { conversation, cost }];
      record.cost = sumCosts(record.runs.map((run) => run.cost));
      record.updatedAt = new Date(context.clock.now()).toISOString();
      await writeRecord(context.dir, record);
    });
  }
}
