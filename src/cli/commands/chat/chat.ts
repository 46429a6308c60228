// The conversation at a terminal: takes what the user sends, and does one thing at a time.

import {
  describeCost,
  homeFolder,
  keysIn,
  LonghaulError,
  messageOf,
  scrub,
  untilAborted,
} from '../../../core/index.js';
import type { Overview } from '../../../runtime/index.js';
import { Console, type Controller } from '../../terminal/console.js';
import type { Entry } from '../../terminal/editor.js';
import { bold, dim, plain, red, wrap, yellow } from '../../terminal/style.js';
import type { Streams } from '../../terminal/terminal.js';
import { conversationOf } from '../run/continuing.js';
import { pathsIn, workspaceFor } from './attachments.js';
import { withoutAttachments } from './chat.prompt.js';
import { COMMANDS, commandIn } from './commands.js';
import { openHistory } from './history.js';
import { promptFor, sendQueued } from './messages.js';
import { requireFree, resume } from './resume.js';
import { Session, type Setting } from './session.js';
import { runShell } from './shell.js';
import { skillCommands } from './skill-commands.js';
import { promptLines } from './transcript.js';
import { takeTurn } from './turn.js';

export class Chat implements Controller {
  /** The chat's own, and the skills whose names those leave free. */
  commands = COMMANDS;
  /** Resolves once the user has left, and the terminal is as it was. */
  readonly ended: Promise<void>;
  readonly #session: Session;
  readonly #history: ReturnType<typeof openHistory>;
  /** Stops what the chat is doing now. */
  #job = new AbortController();
  #wake = () => {};
  #pathsAreStale = true;
  #knownPaths: string[] = [];

  /** Rejects, with the terminal untouched, if the conversation that the flags name cannot be had. */
  static async open(setting: Setting & { streams: Streams }, prompt: string): Promise<Chat> {
    const { opened, flags, env } = setting;
    const workspace = workspaceFor(opened.request.workspace?.root ?? '.', env);
    const id = await conversationOf(opened.runtime, flags);
    const earlier = id === undefined ? undefined : await opened.runtime.conversation(id);
    if (earlier) requireFree(earlier, workspace.root);
    return new Chat(setting, workspace, earlier, prompt);
  }

  private constructor(
    { opened, flags, env, streams }: Setting & { streams: Streams },
    workspace: Session['workspace'],
    earlier: Overview | undefined,
    prompt: string,
  ) {
    this.#history = openHistory(workspace.root, env);
    const console = new Console(streams, this.#history.entries, this);
    this.#session = new Session(opened, flags, env, workspace, console);
    this.#session.conversation = earlier;
    if (prompt) this.#session.queue.push({ typed: prompt, text: prompt });
    this.ended = this.#serve(earlier).finally(() => console.close());
  }

  submit(entry: Entry): void {
    const session = this.#session;
    const { running, queue } = session;
    const slash = commandIn(entry.typed, this.commands);
    this.#history.add(entry.text);
    if (slash && (slash.command?.atOnce ?? true) && running)
      return void this.#attempt((signal) => this.#do(entry, signal));
    queue.push(entry);
    sendQueued(session);
    session.dismissProposal();
    this.#wake();
  }

  interrupt(): void {
    this.#job.abort();
  }

  togglePlan(): void {
    this.#session.planning = !this.#session.planning;
  }

  quit(): void {
    this.#session.ending.abort();
  }

  status(): string[] {
    return this.#session.status();
  }

  waiting(): string[] {
    const { running, queue } = this.#session;
    return [...(running?.sent ?? []), ...queue].map(({ text }) => withoutAttachments(text.slice(0, 1000)));
  }

  paths(): string[] {
    const { workspace, ending, console } = this.#session;
    if (!this.#pathsAreStale) return this.#knownPaths;
    this.#pathsAreStale = false;
    pathsIn(workspace, ending.signal).then(
      (paths) => {
        this.#knownPaths = paths;
        console.redraw();
      },
      () => {}, // without a listing, a path can still be typed out
    );
    return this.#knownPaths;
  }

  async #serve(earlier: Overview | undefined): Promise<void> {
    const session = this.#session;
    const { console, queue, ending } = session;
    this.#greet();
    await this.#findSkills();
    if (earlier) await this.#work((signal) => resume(session, earlier, signal));
    while (!ending.signal.aborted) {
      const entry = queue.shift();
      if (entry) await this.#work((signal) => this.#do(entry, signal));
      else await untilAborted(new Promise<void>((resolve) => (this.#wake = resolve)), ending.signal);
    }
    await session.stopWarming();
    const { conversation } = session;
    if (conversation) console.say(`${describeCost(conversation)} · To go on: longhaul --resume ${conversation.id}`);
  }

  #greet(): void {
    const session = this.#session;
    const { console, workspace, env } = session;
    const home = `${homeFolder(env)}/`;
    const folder = workspace.root.startsWith(home) ? `~/${workspace.root.slice(home.length)}` : workspace.root;
    const greet = (...facts: string[]) =>
      console.print(wrap(`${bold('Longhaul')} ${dim(plain(facts.join(' · ')))}`, console.width));
    try {
      greet(session.modelName, folder);
    } catch (error) {
      greet(folder);
      console.say(messageOf(error), yellow);
    }
  }

  async #work(job: (signal: AbortSignal) => Promise<void>): Promise<void> {
    this.#job = new AbortController();
    await this.#attempt(job);
    this.#session.console.doing(undefined);
    this.#pathsAreStale = true;
    await this.#findSkills();
  }

  async #findSkills(): Promise<void> {
    const skills = await skillCommands(this.#session);
    this.commands = [...COMMANDS, ...skills.filter(({ name }) => !commandIn(`/${name}`, COMMANDS)?.command)];
  }

  /** Nothing that goes wrong in one command or turn ends the chat. */
  async #attempt(job: (signal: AbortSignal) => Promise<void>): Promise<void> {
    const { console, env, ending } = this.#session;
    await job(AbortSignal.any([this.#job.signal, ending.signal])).catch((error: unknown) =>
      console.say(scrub(messageOf(error), keysIn(env)), red),
    );
  }

  async #do(entry: Entry, signal: AbortSignal): Promise<void> {
    const session = this.#session;
    const { typed, text } = entry;
    session.console.print(promptLines(typed || text, session.console.width));
    if (typed.startsWith('!')) return runShell(session, text.slice(1).trim(), signal);
    const slash = commandIn(typed, this.commands) && commandIn(text, this.commands);
    if (!slash) {
      const task = await promptFor(session, entry);
      return takeTurn(session, { task }, signal).catch((error: unknown) => {
        session.console.offer(typed);
        throw error;
      });
    }
    const { command, word, rest } = slash;
    if (!command)
      throw new LonghaulError('bad_usage', `There is no /${word}. See /help, or start with a space to send this.`);
    if (rest && !command.takes) throw new LonghaulError('bad_usage', `/${word} takes nothing after it.`);
    await command.run(session, rest, signal);
  }
}
