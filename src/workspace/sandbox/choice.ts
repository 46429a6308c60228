import { type Env, LonghaulError } from '../../core/index.js';
import { bubblewrap } from './bubblewrap.js';
import type { Sandbox } from './sandbox.js';
import { sandboxRuntime } from './srt.js';

const SANDBOXES = [bubblewrap, sandboxRuntime];

export function sandboxFor(env: Env, platform = process.platform): Sandbox {
  const wanted = env.LONGHAUL_SANDBOX?.trim();
  if (!wanted) return platform === 'darwin' ? sandboxRuntime : bubblewrap;
  const sandbox = SANDBOXES.find(({ name }) => name === wanted);
  if (sandbox) return sandbox;
  const names = SANDBOXES.map(({ name }) => name).join(' or ');
  throw new LonghaulError('invalid_setting', `LONGHAUL_SANDBOX must be ${names}, not "${wanted}".`);
}
