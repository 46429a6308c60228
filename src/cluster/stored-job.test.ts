import { expect, test } from 'vitest';
import { fromStoredJob, toStoredJob } from './stored-job.js';

test('a job is stored under the names of format 1, and read back from them', () => {
  const workspace = { root: '/w', extensions: { hidden: ['/h'], factory: { name: 'step', config: { factory: 1 } } } };
  const storedWorkspace = { root: '/w', fittings: { hidden: ['/h'], kit: { name: 'step', config: { factory: 1 } } } };
  const job = {
    request: { task: 'Go.', denyExternalEffects: true, workspace },
    services: { tools: [] },
    parentScope: { depth: 1, capabilities: { workspace, workspaceReadOnly: true, denyExternalEffects: true } },
  };
  const stored = {
    request: { task: 'Go.', proof: true, workspace: storedWorkspace },
    host: { tools: [] },
    lineage: { depth: 1, holdings: { workspace: storedWorkspace, frozen: true, proof: true } },
  };
  expect(toStoredJob(job)).toStrictEqual(stored);
  expect(fromStoredJob(stored)).toStrictEqual(job);
  expect(fromStoredJob({ request: {}, host: {} })).toStrictEqual({ request: {}, services: {} });
});
