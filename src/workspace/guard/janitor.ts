// A program that makes the last sweep for a runtime that was killed while its commands ran.
import { json } from 'node:stream/consumers';
import type { Policy } from '../files/policy.js';
import type { EnvVars } from '../isolation/run-git.js';
import type { Baseline } from './baseline.js';
import { Protection } from './protection.js';
import { sweep } from './sweep.js';

export interface SweepRequest {
  root: string;
  policy: Policy;
  env: EnvVars;
  baseline: Baseline;
}

const { root, policy, env, baseline } = (await json(process.stdin)) as SweepRequest;
await sweep(baseline, new Protection(root, policy, env), { midway: false });
