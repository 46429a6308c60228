import { expect, test } from 'vitest';
import { agent } from '../../test/harness.js';
import { withTeam } from './index.js';

test("the fields of Longhaul's own requests are unknown in a user's", async () => {
  const { runtime, root, provider } = await agent();
  const workspace = { root, extensions: { variables: { A: 'b' } } };
  const attempts = [
    runtime.run({ task: 'Go.', denyExternalEffects: true }),
    runtime.run({ task: 'Go.', local: true }),
    runtime.run({ task: 'Go.', workspace }),
    withTeam(runtime, { key: 'a', local: true }, () => {}),
    withTeam(runtime, { key: 'b', workspace }, () => {}),
    withTeam(runtime, { key: 'c' }, (team) => team.run({ key: 'a', task: 'Go.', extensions: {} })),
  ];
  for (const { reason } of await Promise.allSettled(attempts))
    expect(reason).toMatchObject({ code: 'invalid_request', message: expect.stringContaining('Unknown field') });
  expect(provider.requests).toEqual([]);
});
