// Runs in Temporal's sandbox. Histories that a release wrote are replayed by later ones, so its steps must not change.
import { proxyActivities } from '@temporalio/workflow';

/** @type {{ work: (id: string) => Promise<string> }} */
const { work } = proxyActivities({
  startToCloseTimeout: '365 days',
  heartbeatTimeout: '5 seconds',
  // A turn that kills each process which takes it up must not go round for ever.
  retry: { initialInterval: '100 milliseconds', maximumInterval: '2 seconds', maximumAttempts: 10 },
});

/** @param {string} id */
export async function longhaulTurn(id) {
  while ((await work(id)) === 'again');
}
