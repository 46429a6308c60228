import { z } from 'zod';
import type { Turn } from '../../agent/index.js';
import type { Member } from '../../conversation/index.js';
import { LonghaulError } from '../../core/index.js';
import type { CallContext } from '../../tools/index.js';
import type { WorkerPool } from '../pool.js';

/** A turn as the runtime prepares it, whose workers are a `WorkerPool`. */
export type LeadTurn = Turn & { workers: WorkerPool };

/**
 * `tools/` lies below `agent/` and cannot import the type `Turn`, so tools that act on their own agent use this cast.
 */
export const turnOf = (context: CallContext): LeadTurn => context.turn as LeadTurn;

const MAX_MESSAGE_CHARS = 20_000;

export const nonBlank = z.string().refine((text) => text.trim() !== '', 'must not be blank');
export const message = nonBlank.refine(
  (text) => text.length <= MAX_MESSAGE_CHARS,
  `must have at most ${MAX_MESSAGE_CHARS} characters`,
);

export const SETTLED_TYPE =
  "{ type: 'settled'; id: string; key: string; outcome: 'succeeded' | 'failed' | 'exhausted' | 'cancelled' | 'blocked'; " +
  'checked: boolean; text: string; error?: { code: string; message: string }; costUsd: number | null; patch?: string }';

/** Finds one of the agent's own workers by its id or key, or throws. */
export async function findOwnWorker({ workers }: Pick<LeadTurn, 'workers'>, id: string): Promise<Member> {
  const member = (await workers.roster()).find(id);
  if (member) return member;
  throw new LonghaulError('no_worker', `${id} is not one of your workers. Give the id or key of one that you spawned.`);
}
