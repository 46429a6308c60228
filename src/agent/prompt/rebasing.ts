// Carries out the rebases that need no request.
import { callsIn, changedSections, foldEverything, rebased, rebaseIfItPays } from '../../context/index.js';
import type { ConversationEvent, Rebase } from '../../journal/index.js';
import { isCacheCold } from '../request/spending.js';
import { foldTermsOf, type Turn } from '../turn.js';
import { recordedSections } from './briefing.js';
import { imagesRefused } from './notices.prompt.js';

/** Goals and decisions whose calls are leaving the context are noted in the same append. */
export async function recordRebase(
  turn: Pick<Turn, 'conversation' | 'profile' | 'model' | 'services'>,
  rebase: Rebase,
  ...alongside: ConversationEvent[]
): Promise<void> {
  const { state } = turn.conversation;
  const sections = changedSections(rebased(state.context, rebase), recordedSections(turn));
  const noted: ConversationEvent[] = Object.keys(sections).length ? [{ type: 'noted', sections }] : [];
  await turn.conversation.record(...alongside, { type: 'rebased', rebase }, ...noted);
  turn.services.crashPoint('rebase-recorded');
}

export async function foldIfItPays(turn: Turn): Promise<void> {
  const { context, lastRequest } = turn.conversation.state;
  const rates = turn.model.relativeRates(lastRequest.inputTokens);
  const rebase = rebaseIfItPays(context, foldTermsOf(turn), rates, isCacheCold(turn));
  if (rebase) await recordRebase(turn, rebase);
}

/** An image that the provider refuses would fail every later request too. Tells whether there was any to remove. */
export async function foldImages(turn: Turn, refusal: string): Promise<boolean> {
  const { context } = turn.conversation.state;
  const images = context.items.flatMap(callsIn).flatMap(({ id, result }) => (result?.image ? id : []));
  if (images.length === 0) return false;
  const rebase = foldEverything('image', context, foldTermsOf(turn));
  const notice = { type: 'noticed', about: 'setback', text: imagesRefused(refusal) } as const;
  await recordRebase(turn, { ...rebase, fold: [...new Set([...rebase.fold, ...images])] }, notice);
  return true;
}
