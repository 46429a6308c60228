// The tools with which a lead looks at its workers. They read only the journal.
import { z } from 'zod';
import { progressOf } from '../../agent/index.js';
import { inboxOf, type Member, readHeadroom, readSettlement } from '../../conversation/index.js';
import { clip, describeAmount, LonghaulError } from '../../core/index.js';
import { entriesOf, type Journal } from '../../journal/index.js';
import { builtIn } from '../../tools/index.js';
import { describeSettlement, describeSpend } from '../describe.js';
import { TreeReader, type WorkerNode } from '../status.js';
import { readTranscript } from '../transcript.js';
import { findOwnWorker, type LeadTurn, turnOf } from './shared.js';

/** A worker that has been quiet for this long is reported as stalled. It is not stopped. */
const STALLED_MS = 10 * 60_000;
const RECENT_ENTRIES = 40;
const RECENT_LINES = 6;
const LINE_CHARS = 200;

/** Reads the messages that steered the worker, each with the round whose request first included it. */
async function readSteers(journal: Journal, worker: string) {
  const steers = new Map<
    number,
    { text: string; from?: string; reason?: string; delivered: boolean; round?: number }
  >();
  for await (const { seq, event } of entriesOf(journal, inboxOf(worker)))
    if (event.type === 'message_posted')
      steers.set(seq, { text: event.text, from: event.from, reason: event.reason, delivered: false });
  let rounds = 0;
  for await (const { event } of steers.size ? entriesOf(journal, worker) : []) {
    if (event.type === 'turn_started') rounds = 0;
    if (event.type === 'replied' || event.type === 'summarised') rounds++;
    for (const [id, steer] of steers) {
      if (event.type === 'delivered') steer.delivered ||= event.messages.some((message) => message.id === id);
      if (event.type === 'replied' && steer.delivered) steer.round ??= rounds;
    }
  }
  return [...steers.values()];
}

const quietSecsOf = ({ services: { clock } }: Pick<LeadTurn, 'services'>, node: WorkerNode) =>
  node.status === 'running' ? Math.round((clock.now() - node.activeAt) / 1000) : 0;

function headline(turn: Pick<LeadTurn, 'services'>, node: WorkerNode): string {
  const quiet = quietSecsOf(turn, node);
  return `${node.id} (${node.key}): ${node.status}${quiet * 1000 >= STALLED_MS ? `, stalled for ${quiet} s` : ''}; ${describeSpend(node.bill)}`;
}

const statusValue = (turn: Pick<LeadTurn, 'services'>, node: WorkerNode) => ({
  id: node.id,
  key: node.key,
  status: node.status,
  rounds: node.bill.rounds,
  costUsd: node.bill.knownUsd,
  stalled: quietSecsOf(turn, node) * 1000 >= STALLED_MS,
});

async function readDetails(
  { conversation, services: { journal } }: Pick<LeadTurn, 'conversation' | 'services'>,
  { worker: id, settled }: Member,
): Promise<string[]> {
  const recent: string[] = [];
  const length = (await journal.last(id))?.seq ?? 0;
  for await (const { line } of readTranscript(journal, id, Math.max(0, length - RECENT_ENTRIES)))
    recent.push(clip(line, LINE_CHARS));
  const steers = (await readSteers(journal, id)).map(({ text, from, reason, delivered, round }) => {
    const delivery = round ? `consumed in round ${round}` : delivered ? 'delivered' : 'not delivered yet';
    return `Steer from ${from}${reason ? ` (${clip(reason, 80)})` : ''}, ${delivery}: ${clip(text, 80)}`;
  });
  const whole =
    settled && describeSettlement(await readSettlement(journal, conversation.info.id, settled.seq), Infinity);
  return [...recent.slice(-RECENT_LINES), ...steers, ...(whole ? [whole] : [])];
}

const observeAgent = builtIn({
  name: 'observe_agent',
  description:
    "A worker's status, spend and recent activity. With no id, a line for each worker, and your free budget.",
  effect: 'read',
  resultType: '{ id: string; key: string; status: string; rounds: number; costUsd: number; stalled: boolean }[]',
  input: z.strictObject({ id: z.string().optional() }),
  async run({ id }, context) {
    const turn = turnOf(context);
    const wanted = id ? await findOwnWorker(turn, id) : undefined;
    const nodes = (await new TreeReader(turn.services.journal, turn.conversation.info).read()).filter(
      ({ key }) => !wanted || key === wanted.key,
    );
    const free = (await readHeadroom(turn.services.journal, progressOf(turn).accounts)).map(
      (headroom) => `Free: ${describeAmount(headroom.dimension, headroom.free)}`,
    );
    const rest = wanted ? await readDetails(turn, wanted) : [...free, `Free slots: ${turn.runScope.slots.free}`];
    return {
      text: [...nodes.map((node) => headline(turn, node)), ...rest].join('\n'),
      value: nodes.map((node) => statusValue(turn, node)),
    };
  },
});

async function findDescendant(
  turn: Pick<LeadTurn, 'conversation' | 'workers' | 'services'>,
  id: string,
): Promise<string> {
  const { info } = turn.conversation;
  const own = (await turn.workers.roster()).find(id);
  if (own) return own.worker;
  for (let at: string | undefined = id; at; at = (await turn.services.journal.find(info.namespace, { id: at }))?.parent)
    if (at === info.id) return id;
  throw new LonghaulError('no_worker', `${id} is not a worker beneath you.`);
}

const readJournal = builtIn({
  name: 'read_journal',
  description: 'What a worker, at any depth beneath you, was told, said and did.',
  effect: 'read',
  input: z.strictObject({ id: z.string(), after: z.int().nonnegative().optional().describe('Start after this entry') }),
  async run({ id, after }, context) {
    const turn = turnOf(context);
    const worker = await findDescendant(turn, id);
    const lines: string[] = [];
    let charsLeft = context.maxChars * 0.9;
    for await (const { seq, line } of readTranscript(turn.services.journal, worker, after)) {
      if ((charsLeft -= line.length + 10) < 0 && lines.length) {
        lines.push(`[For more, after=${seq - 1}]`);
        break;
      }
      lines.push(`${seq}. ${line}`);
    }
    return { text: lines.join('\n') || 'Nothing yet.', did: `read the journal of ${worker}` };
  },
});

export const OBSERVING_TOOLS = [observeAgent, readJournal];
