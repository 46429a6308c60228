// Brings a conversation from wherever it was left to the start of the loop.

import { changedSections, foldEverything, GUIDES } from '../context/index.js';
import { openAccounts, roomsIn } from '../conversation/ledger.js';
import { canonical } from '../core/index.js';
import type { ConversationEvent, RebaseReason, Setup } from '../journal/index.js';
import { takeStock, windUpAll } from '../workers/finish.js';
import { tellNews } from '../workers/updates.js';
import { withdrawApprovals } from './calls/approval.js';
import { closeOrphans } from './calls/call-tools.js';
import { clearCheckFolder, finishCrashedSwaps } from './checks/store.js';
import { briefing, circumstances, recordedSections } from './prompt/briefing.js';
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
  const rooms = await roomsIn(turn.journal, opening.accounts);
  if (progressOf(turn).wrapUp && rooms.every(({ dimension, free, held }) => dimension !== 'rounds' || free + held >= 1))
    events.push({ type: 'noticed', about: 'more-rounds', text: MORE_ROUNDS });
  const rebase = reconfiguration(turn);
  // A rebase may fold the calls that recorded the goal and the decisions.
  const wanted = { ...(await circumstances(turn)), ...(rebase.length > 0 && recordedSections(turn)) };
  const sections = changedSections(turn.conversation.state.context, wanted);
  if (Object.keys(sections).length) events.push({ type: 'noted', sections });
  return [...events, ...rebase];
}

export async function begin(turn: Turn, opening: Opening, warnings: readonly string[]): Promise<void> {
  const { conversation, crew } = turn;
  const { state } = conversation;
  const goesOn = opening.type === 'turn_resumed';
  await settleLostRequest(conversation);
  const displaced = await finishCrashedSwaps(turn);
  // Edits that were refused must not become the next turn's starting point.
  if (!goesOn && state.turn?.ending?.error?.code !== 'check_edited') await clearCheckFolder(turn.checkFolder);
  const unanswered = goesOn ? [] : await withdrawApprovals(turn);
  if (!goesOn)
    await windUpAll(crew.lead.host, conversation, 'Its lead was given a new task. Spawn the same key to resume it.');
  await openAccounts(
    turn,
    conversation,
    opening.accounts,
    goesOn ? await takeStock(crew.lead.host, conversation, opening.accounts) : undefined,
  );
  await closeOrphans(turn, goesOn, unanswered);

  if (goesOn) {
    await conversation.record(...(await resumption(turn, opening)));
  } else if (state.setup) {
    const note = changedSections(state.context, await briefing(turn, opening.task, opening));
    await conversation.record({ ...opening, note }, ...reconfiguration(turn));
    await tellNews(turn);
  } else {
    const { [GUIDES]: guides, ...sections } = await briefing(turn, opening.task, opening);
    await conversation.record(
      { type: 'configured', setup: turn.setup, guides },
      { ...opening, note: changedSections(state.context, sections) },
    );
  }
  if (turn.listed !== undefined)
    await conversation.record({ type: 'priced', model: turn.model.name, listed: turn.listed });
  for (const message of [...warnings, ...displaced]) await conversation.record({ type: 'warned', message });
  turn.crashPoint('turn-recorded');
}
