// Runs the synthesis of an analysis as one keyed worker of its team.
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { CheckFunction } from '../../agent/index.js';
import { hashOf, LonghaulError } from '../../core/index.js';
import type { Tool } from '../../tools/index.js';
import type { Team, WorkerResult } from '../../workers/index.js';
import { writeAtomically } from '../../workspace/index.js';
import type { Literature } from '../literature/index.js';
import { reviewerProfile, synthesisProfile } from './profiles.js';
import type { Results } from './results.js';
import { Sitting } from './sitting.js';
import { SYNTHESIS_FILE, type Synthesis } from './stored.js';
import { END_WITH_A_TOOL, synthesisTask } from './synthesis.prompt.js';
import { BLOCKER, literatureReviewer, reportBlocker, submitSynthesis } from './tools.js';

const CHECK = 'synthesis_submitted';

/** `worker` is the synthesis agent's own result. Its reviewers are billed to the team beside it. */
export type SynthesisOutcome = { worker: WorkerResult } & (
  | { outcome: 'submitted'; synthesis: Synthesis }
  | { outcome: 'blocked' | 'failed'; reason: string }
);

export interface Synthesizer {
  /** The caller must register these tools with the runtime, and withhold them from every other agent. */
  tools: Tool[];
  checks: Record<string, CheckFunction>;
  /**
   * Writes synthesis.json, or removes a stale one. The same results cost nothing a second time.
   * `registered` names every tool of the runtime, so that all but the agent's own can be withheld.
   */
  run(team: Team, results: Results, registered: readonly string[]): Promise<SynthesisOutcome>;
}

export function createSynthesizer({ dir, literature }: { dir: string; literature: Literature }): Synthesizer {
  const file = join(dir, SYNTHESIS_FILE);
  let current: Sitting | undefined;
  const sitting = () => {
    if (current) return current;
    throw new LonghaulError('no_synthesis', 'Only the synthesis agent can use this tool.');
  };

  async function run(team: Team, results: Results, registered: readonly string[]): Promise<SynthesisOutcome> {
    await literature.refresh();
    const task = synthesisTask(results, literature.offline);
    const [profile, reviewer] = [synthesisProfile(registered, literature.offline), reviewerProfile(registered)];
    const key = `synthesis-${hashOf(JSON.stringify([task, results.steps, results.attempt, profile, reviewer]), 12)}`;
    current = new Sitting({ team, key, dir, steps: results.steps, literature, reviewer });
    try {
      // A synthesis of earlier results is removed first, so that a crash or a blocker does not leave it in place.
      if (!(await current.accepted())) await rm(file, { force: true });
      const worker = await team.run({ key, task, profile, check: { name: CHECK } });
      const synthesis = await current.accepted();
      if (synthesis) {
        await writeAtomically(file, `${JSON.stringify(synthesis, null, 2)}\n`);
        return { outcome: 'submitted', synthesis, worker };
      }
      const { code, message } = worker.error ?? { message: worker.outcome };
      return { outcome: code === BLOCKER ? 'blocked' : 'failed', reason: message, worker };
    } finally {
      current = undefined;
    }
  }

  return {
    tools: [submitSynthesis(sitting), reportBlocker, literatureReviewer(sitting)],
    checks: {
      [CHECK]: async () => (await sitting().accepted()) !== undefined || { passed: false, feedback: END_WITH_A_TOOL },
    },
    run,
  };
}
