// What a chat holds between turns.

import type { RunRequest } from '../../../agent/index.js';
import { canonical, describeCost, type Env, percent, shortCount, systemClock } from '../../../core/index.js';
import { type Model, resolveModel } from '../../../model/index.js';
import { modelOf, type Overview, type Run, registeredModels } from '../../../runtime/index.js';
import { Checkpoints, type Workspace } from '../../../workspace/index.js';
import type { AgentFlags } from '../../flags.js';
import type { Opened } from '../../settings/open-runtime.js';
import type { ProjectPart } from '../../settings/project.js';
import { loadSettings } from '../../settings/settings.js';
import { holdsInFull, standingOf, TO_TRUST, withheldNotice } from '../../settings/trust.js';
import type { Console } from '../../terminal/console.js';
import type { Entry } from '../../terminal/editor.js';
import type { Answer, Question } from '../../terminal/question.js';

export interface Setting {
  opened: Opened;
  flags: Pick<AgentFlags, 'model' | 'yes' | 'continue' | 'resume' | 'sandbox' | 'profile' | 'settings'>;
  env: Env;
}

export class Session {
  /** Unset until the first turn. */
  conversation: Overview | undefined;
  /** The turn that is going on, and the messages that were sent to it and have not been delivered. */
  running: { run: Run; sent: { id: Promise<number | undefined>; text: string }[] } | undefined;
  /** What the user has sent, and that waits for the chat to be free. */
  queue: Entry[] = [];
  /** As chosen with /model. */
  model: string | undefined;
  planning = false;
  /** These go with the next task. */
  next: Pick<RunRequest, 'goal' | 'compact'> = {};
  attachments: string[] = [];
  readonly checkpoints: Checkpoints;
  /** What undo last warned of, so that each turn does not say it again. */
  undoWarning: string | undefined;
  /** Aborting it ends the chat. */
  readonly ending = new AbortController();
  /** What the flags ask of a new conversation, with the profile as it was last read. */
  #fresh: Opened['request'];
  /** What they asked when each conversation of this chat began. */
  readonly #begun = new Map<string, Opened['request']>();
  #warming: { stop: AbortController; done: Promise<void> } | undefined;
  #dismiss = new AbortController();

  constructor(
    readonly opened: Opened,
    readonly flags: Setting['flags'],
    readonly env: Env,
    readonly workspace: Workspace,
    readonly console: Console,
  ) {
    this.checkpoints = new Checkpoints(workspace.root, env);
    this.#fresh = opened.request;
  }

  /** A conversation keeps the profile that it began with, whatever has since been activated. */
  get asked(): Opened['request'] {
    return this.conversation ? (this.#begun.get(this.conversation.id) ?? this.opened.request) : this.#fresh;
  }

  /** Before a conversation's first turn, so that it takes up a profile that has changed. */
  async rereadProfile(): Promise<void> {
    if (this.conversation || !this.flags.profile) return;
    const { opened, flags, env, workspace, console } = this;
    const notices: string[] = [];
    const admit = async (part: ProjectPart) => {
      const standing = await standingOf(opened.options.journal, part);
      if (!holdsInFull(standing)) notices.push(`${withheldNotice(part, standing)} ${TO_TRUST}`);
      return holdsInFull(standing);
    };
    const { profile, readOnly } = await loadSettings(flags, { root: workspace.root, env, admit });
    if (canonical(profile) === canonical(this.#fresh.profile)) return;
    const { workspace: place = { root: '.' } } = opened.request;
    const guarded = { ...place, readOnly: [...new Set([...(place.readOnly ?? []), ...readOnly])] };
    this.#fresh = { ...opened.request, profile, workspace: guarded };
    console.say(['The profile has changed, and this conversation takes it up.', ...notices].join('\n'));
  }

  async enter(id: string): Promise<Overview> {
    if (!this.conversation) this.#begun.set(id, this.#fresh);
    return (this.conversation = await this.opened.runtime.conversation(id));
  }

  /** What every turn of this conversation asks for. */
  get request(): RunRequest {
    const { options } = this.opened;
    const { conversation, asked: request } = this;
    const fetches = conversation || options.defaults?.tools?.web_fetch !== undefined;
    return {
      ...request,
      conversation: conversation?.id,
      profile: request.profile ?? (fetches ? undefined : { tools: { web_fetch: true } }),
      model: this.model ?? (conversation ? this.flags.model : request.model),
    };
  }

  /** The model of the next turn. Throws if none is configured. */
  get modelName(): string {
    const { model, profile } = this.request;
    const named = model ?? profile?.model?.default ?? this.conversation?.model;
    return modelOf(named, { ...this.opened.options, env: this.env });
  }

  async resolve(name: string): Promise<Model> {
    const { prices = {}, defaults, fetch, clock = systemClock } = this.opened.options;
    const cache = this.asked.profile?.model?.cache ?? defaults?.model?.cache ?? '5m';
    const models = registeredModels(this.opened.options);
    return (await resolveModel(name, { cache }, { models, prices, env: this.env, clock, fetch })).model;
  }

  /** The most important part comes last. */
  status(): string[] {
    const { conversation } = this;
    const mode = this.planning ? ['plan mode'] : [];
    if (!conversation) return ['/help for commands', ...mode];
    return [
      (this.model ?? conversation.model).replace(/^.*\//, ''),
      `${shortCount(conversation.contextTokens)} context`,
      `${percent(conversation.usage.cacheReadTokens, conversation.usage.inputTokens)} cached`,
      describeCost(conversation),
      ...mode,
    ];
  }

  async refresh(): Promise<void> {
    const overview = this.conversation && (await this.opened.runtime.conversation(this.conversation.id));
    if (this.conversation?.id === overview?.id) this.conversation = overview;
    this.console.redraw();
  }

  async leaveConversation(): Promise<void> {
    await this.stopWarming();
    [this.conversation, this.next, this.attachments, this.planning] = [undefined, {}, [], false];
  }

  keepWarm(run: Run): void {
    const stop = new AbortController();
    const unsubscribe = this.opened.options.journal.subscribe(run.conversation, () => {
      // Each renewal adds to the bill.
      this.refresh().catch(() => {});
    });
    // A fault of the journal is left for the next turn to meet and report.
    const done = run.keepWarm(stop.signal).catch(() => {});
    this.#warming = { stop, done: done.finally(unsubscribe) };
  }

  async stopWarming(): Promise<void> {
    this.#warming?.stop.abort();
    await this.#warming?.done;
  }

  /** Asks between turns. The user may ignore it, and send something else. */
  async propose(question: Question, signal: AbortSignal): Promise<Answer | undefined> {
    if (this.queue.length) return undefined;
    this.console.doing(undefined);
    this.#dismiss = new AbortController();
    return this.console.ask(question, AbortSignal.any([signal, this.#dismiss.signal]));
  }

  dismissProposal(): void {
    this.#dismiss.abort();
  }
}
