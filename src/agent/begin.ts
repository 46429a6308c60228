// Brings a conversation from wherever it was left to the start of the loop.

import { changedSections, foldEverything, GUIDES } from '../context/index.js';
import { openAccounts, readHeadroom } from '../conversation/index.js';
import { canonical } from '../core/index.js';
import type { ConversationEvent, PriceList, RebaseReason, Setup } from '../journal/index.js';
import { withdrawApprovals } from './calls/approval.js';
import { closeOrphans } from './calls/call-tools.js';
import { clearCheckFolder, finishCrashedSwaps } from './checks/store.js';
import { briefing, environmentSections, recordedSections } from './prompt/briefing.js';
import { MORE_ROUNDS } from './prompt/notices.prompt.js';
import { settleLostRequest } from './request/spending.js';
import { foldTermsOf, progressOf, type Turn } from './turn.js';

type Resumption = Extract<ConversationEvent, { type: 'turn_resumed' }>;
export type Opening = Omit<Extract<ConversationEvent, { type: 'turn_started' }>, 'note'> | Resumption;

function reasonForRebase(before: Setup, now: Setup): RebaseReason | undefined {
  if (before.model !== now.model) return 'model';
  const sent = ({ tools, system, settings = {} }: Setup) => JSON.stringify([tools, system, canonical(settings)]);
  if (sent(before) === sent(now)) return undefined;
  return canonical(before.profile) === canonical(now.profile) ? 'upgrade' : 'profile';
}

/** A setup that differs from the stored one forfeits the cache, so all that can be folded goes with it. */
function reconfiguration(turn: Turn): ConversationEvent[] {
  const { setup: before, context } = turn.conversation.state;
  if (!before || JSON.stringify(before) === JSON.stringify(turn.setup)) return [];
  const configured: ConversationEvent = { type: 'configured', setup: turn.setup };
  const reason = reasonForRebase(before, turn.setup);
  if (!reason) return [configured];
  const rebase = foldEverything(reason, context, foldTermsOf(turn));
  return [
    configured,
    { type: 'rebased', rebase: { ...rebase, dropReasoning: rebase.dropReasoning || reason === 'model' } },
  ];
}

async function resumption(turn: Turn, opening: Resumption): Promise<ConversationEvent[]> {
  const events: ConversationEvent[] = [opening];
  const rooms = await readHeadroom(turn.services.journal, opening.accounts);
  if (progressOf(turn).wrapUp && rooms.every(({ dimension, free, held }) => dimension !== 'rounds' || free + held >= 1))
    events.push({ type: 'noticed', about: 'more-rounds', text: MORE_ROUNDS });
  const rebase = reconfiguration(turn);
  // A rebase may fold the calls that recorded the goal and the decisions.
  const wanted = { ...(await environmentSections(turn)), ...(rebase.length > 0 && recordedSections(turn)) };
  const sections = changedSections(turn.conversation.state.context, wanted);
  if (Object.keys(sections).length) events.push({ type: 'noted', sections });
  return [...events, ...rebase];
}

/** What preparing a turn has found, and `begin` records. */
export interface Beginning {
  opening: Opening;
  /** The model's entry in the price list, if this turn had to look it up. */
  listed: PriceList | null | undefined;
  warnings: readonly string[];
}

export async function begin(turn: Turn, { opening, listed, warnings }: Beginning): Promise<void> {
  const { conversation, workers } = turn;
  const { state } = conversation;
  const goesOn = opening.type === 'turn_resumed';
  await settleLostRequest(conversation);
  const displaced = await finishCrashedSwaps(turn);
  // Edits that were refused must not become the next turn's starting point.
  if (!goesOn && state.turn?.ending?.error?.code !== 'check_edited') await clearCheckFolder(turn.check.folder);
  const unanswered = goesOn ? [] : await withdrawApprovals(turn);
  if (!goesOn) await workers.cancelAll('Its lead was given a new task. Spawn the same key to resume it.');
  await openAccounts(
    turn.services,
    conversation,
    opening.accounts,
    goesOn ? await workers.recount(opening.accounts) : undefined,
  );
  await closeOrphans(turn, goesOn, unanswered);

  if (goesOn) {
    await conversation.record(...(await resumption(turn, opening)));
  } else if (state.setup) {
    const note = changedSections(state.context, await briefing(turn, opening.task, opening));
    await conversation.record({ ...opening, note }, ...reconfiguration(turn));
    await workers.deliverUpdates(turn);
  } else {
    const { [GUIDES]: guides, ...sections } = await briefing(turn, opening.task, opening);
    await conversation.record(
      { type: 'configured', setup: turn.setup, guides },
      { ...opening, note: changedSections(state.context, sections) },
    );
  }
  if (listed !== undefined) await conversation.record({ type: 'priced', model: turn.model.name, listed });
  for (const message of [...warnings, ...displaced]) await conversation.record({ type: 'warned', message });
  turn.services.crashPoint('turn-recorded');
}
