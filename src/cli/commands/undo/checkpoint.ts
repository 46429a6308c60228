// Keeps the checkpoint of one turn, for `longhaul run` and for the chat.

import type { Approve } from '../../../agent/index.js';
import { isActive } from '../../../conversation/index.js';
import { clip, codeOf, LonghaulError, messageOf, queue } from '../../../core/index.js';
import type { Journal } from '../../../journal/index.js';
import type { RunOptions } from '../../../runtime/index.js';
import type { Checkpoint, Checkpoints, NotKept, TurnName } from '../../../workspace/index.js';
import { undone, withoutAttachments } from '../chat/chat.prompt.js';

const TASK_CHARS = 60;
const MAX_NAMED = 10;
const MAX_TOLD = 50;

/** Closes the records that crashed turns left open. `own` is a conversation that this process has taken up again. */
export function recoverCrashed(checkpoints: Checkpoints, journal: Journal, own?: string): Promise<void> {
  return checkpoints.recover(async (conversation) => {
    if (conversation === own) return 0;
    return (await isActive(journal, conversation)) ? undefined : ((await journal.last(conversation))?.at ?? 0);
  });
}

/** What the model has yet to hear of undos, as attachments to a message. */
export const undoNotices = (checkpoints: Checkpoints, conversation: string): string[] =>
  checkpoints
    .notices(conversation)
    .map(({ task, paths }) =>
      undone(task, paths.slice(0, MAX_TOLD).join(', ') + (paths.length > MAX_TOLD ? ' and more' : '')),
    );

function named(all: readonly NotKept[]): string {
  const shown = all.slice(0, MAX_NAMED).map(({ path, why }) => `\n  ${path}: ${why}`);
  return shown.join('') + (all.length > MAX_NAMED ? `\n  and ${all.length - MAX_NAMED} more` : '');
}

export interface TurnSetting {
  checkpoints: Checkpoints;
  journal: Journal;
  task: string | undefined;
  /** Whether commands run outside the sandbox from the start. */
  unconfined: boolean;
  signal: AbortSignal;
  warn(text: string): void;
}

export class TurnCheckpoint {
  readonly #inOrder = queue();
  #open: { name: TurnName; checkpoint: Checkpoint } | undefined;
  #unconfined: boolean;
  #changed = false;

  constructor(private readonly setting: TurnSetting) {
    this.#unconfined = setting.unconfined;
  }

  /** The options that make a run take its checkpoint. */
  runOptions(approve: Approve): RunOptions {
    return {
      signal: this.setting.signal,
      beforeWrite: (run) => this.#inOrder(() => this.#begin(run)),
      approve: async (request, context) => {
        const answer = await approve(request, context);
        const isApproved = typeof answer === 'object' ? answer.approved : answer;
        if (isApproved && ['no-sandbox', 'sandbox-unavailable'].includes(request.kind))
          await this.#inOrder(() => this.#widen());
        return answer;
      },
    };
  }

  /** Tells whether the turn changed anything. */
  async close(): Promise<boolean> {
    await this.#inOrder(() => this.#close());
    return this.#changed;
  }

  /** A write that could not be undone does not run. The next one tries again. */
  async #begin({ conversation, turn }: Omit<TurnName, 'task'>): Promise<void> {
    if (this.#open) return;
    const { checkpoints, journal, task = '', signal } = this.setting;
    const name = { conversation, turn, task: clip(withoutAttachments(task), TASK_CHARS) };
    try {
      await recoverCrashed(checkpoints, journal, conversation);
      this.#open = { name, checkpoint: await checkpoints.begin(name, { unconfined: this.#unconfined, signal }) };
    } catch (error) {
      // The runtime looks at the signal next, and reports the interruption itself.
      if (signal.aborted) return;
      const remedy =
        codeOf(error) === 'newer_format' ? '' : ' LONGHAUL_HOME must be a writable folder with free space.';
      const message = `Nothing may be changed, because the checkpoint for undo failed: ${messageOf(error)}${remedy}`;
      throw new LonghaulError('no_checkpoint', message, { cause: error });
    }
    const { notKept } = this.#open.checkpoint;
    if (notKept.length) this.setting.warn(`Undo does not cover:${named(notKept)}`);
  }

  /** A command outside the sandbox can change the whole repository, which a checkpoint of a subfolder does not cover. */
  async #widen(): Promise<void> {
    if (this.#unconfined) return;
    this.#unconfined = true;
    const open = this.#open;
    if (!open || !this.setting.checkpoints.isInSubfolder) return;
    await this.#close();
    await this.#begin(open.name);
  }

  /** If this fails, the record stays open, and is closed as that of a crashed turn is. */
  async #close(): Promise<void> {
    const open = this.#open;
    this.#open = undefined;
    try {
      const lost = await open?.checkpoint.close();
      this.#changed ||= lost !== undefined;
      if (lost?.length) this.setting.warn(`Undo cannot take back what the turn did to:${named(lost)}`);
    } catch (error) {
      this.setting.warn(`The turn's changes could not be recorded for undo: ${messageOf(error)}`);
    }
  }
}
