import { z } from 'zod';
import type { Turn } from '../../agent/turn.js';
import type { Member } from '../../conversation/roster.js';
import { LonghaulError } from '../../core/index.js';

const MAX_MESSAGE_CHARS = 20_000;

export const words = z.string().refine((text) => text.trim() !== '', 'must not be blank');
export const message = words.refine(
  (text) => text.length <= MAX_MESSAGE_CHARS,
  `must have at most ${MAX_MESSAGE_CHARS} characters`,
);

export const SETTLED_TYPE =
  "{ type: 'settled'; id: string; key: string; outcome: 'succeeded' | 'failed' | 'exhausted' | 'cancelled' | 'blocked'; " +
  'checked: boolean; text: string; error?: { code: string; message: string }; costUsd: number | null; patch?: string }';

/** One of the agent's own workers, by id or key. */
export async function memberNamed({ crew }: Turn, id: string): Promise<Member> {
  const member = (await crew.roster()).find(id);
  if (member) return member;
  throw new LonghaulError('no_worker', `${id} is not one of your workers. Give the id or key of one that you spawned.`);
}
