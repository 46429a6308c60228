// Which conversation `--continue` and `--resume` mean.
import type { Runtime } from '../agent/index.js';
import { LonghaulError } from '../core/index.js';
import type { AgentFlags } from './flags.js';

export async function conversationOf(runtime: Runtime, flags: AgentFlags): Promise<string | undefined> {
  const id = flags.continue ? await runtime.latestConversation('.') : flags.resume;
  if (id || !flags.continue) return id;
  throw new LonghaulError(
    'no_conversation',
    'This folder has no conversation to continue. Start one with: longhaul run "what to do"',
  );
}
