import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createRuntime } from '../../dist/index.js';
import { withTeam } from '../../dist/team/index.js';
import { startCluster } from '../../scripts/local-cluster.mjs';
import { builtCommand } from '../options.mjs';
import { openStage } from '../stage.mjs';

/** Runs `work` with servers and worker processes of its own. `team` runs that many workers on one budget. */
export async function onCluster({ script, model, processes, slots }, work) {
  const [cluster, stage] = [await startCluster(), await openStage({ script, keepRequests: false })];
  const env = { ...stage.env, ...cluster.env };
  const workers = Array.from({ length: processes }, (_, index) =>
    spawn(process.execPath, [builtCommand(), 'worker', '--slots', String(slots)], {
      env: { ...env, WORKER: String(index) },
      stdio: ['ignore', 'ignore', 'pipe'],
    }),
  );
  const runtime = createRuntime({ env, model: `${model.provider}/${model.id}` });
  let teams = 0;

  async function runTeam(count, task, workspace) {
    const request = {
      key: `team ${++teams}`,
      workspace: { root: stage.home, sandbox: false },
      budget: { maxConcurrency: 2 * processes * slots + 16, maxCostUsd: 100_000 },
    };
    const results = await withTeam(runtime, request, (team) =>
      Promise.all(Array.from({ length: count }, (_, n) => team.run({ key: `job ${n}`, task, workspace }))),
    );
    const failed = results.find(({ outcome }) => outcome !== 'succeeded');
    if (failed) throw new Error(`A worker ended as ${failed.outcome}: ${failed.error?.message}`);
  }

  try {
    for (const [said] of await Promise.all(workers.map(({ stderr }) => once(stderr, 'data'))))
      if (!String(said).includes('serving')) throw new Error(String(said));
    for (const { stderr } of workers) stderr.resume();
    return await work({ team: runTeam, workers, env, home: stage.home });
  } finally {
    for (const worker of workers) worker.kill('SIGKILL');
    await runtime.close();
    await Promise.all([stage.close(), cluster.stop()]);
  }
}
