// One request to the model, with its retries. Every attempt is checked against the budget and journalled.
import { type Context, corrected, estimateTokens, render } from '../context/index.js';
import { hashOf, scrub, tokensIn } from '../core/index.js';
import type { Charge, Ending, Overflow, Purpose } from '../journal/index.js';
import { type Failure, type ModelRequest, type Reply, retryDelayMs } from '../model/index.js';
import { foldImages } from './rebasing.js';
import { chargeOf, reserve } from './spending.js';
import { failedInService, INTERRUPTED, type Turn, windowOf } from './turn.js';

/** With no ending, something has been learned or removed, and the caller should look at the state again. */
export type Response =
  { type: 'reply'; reply: Reply; charge: Charge; request: ModelRequest } | { type: 'none'; ending?: Ending };

/** Overflows in a row, with nothing left to remove in between. */
const MAX_OVERFLOWS = 3;

function overflowOf(turn: Turn, failure: Failure, tokens: number): Overflow {
  const known = windowOf(turn);
  const reported = failure.windowTokens;
  // A smaller window than was thought explains the error. Otherwise the prompt was larger than was thought.
  if (reported && reported < known) return { windowTokens: reported, promptTokens: tokens, reported: true };
  const windowTokens = reported ? known : Math.min(known, tokens);
  return { windowTokens, promptTokens: Math.max(tokens, windowTokens), reported: reported !== undefined };
}

/** An agent that has run commands will likely run more, so its sandbox starts while the model writes. */
function warmShell({ workspace, conversation, answered }: Turn): void {
  // If it does not start, the first command finds that out again, and has someone to tell.
  if (!answered && conversation.state.runsCommands) workspace?.commands.prepare(workspace.reach).catch(() => {});
}

/** A worker's first request waits for a sibling that is writing the same prefix to the cache. */
async function turnToWrite({
  lineage,
  conversation,
  setup,
  model,
  firstWriters,
  signal,
}: Turn): Promise<(began: boolean) => void> {
  const { state, info } = conversation;
  if (!lineage || state.cache || model.cacheLifetimeMs === 0) return () => {};
  const prefix = [info.namespace, setup.model, setup.settings, setup.tools, setup.system, state.context.guides];
  return firstWriters.turnOf(hashOf(JSON.stringify(prefix)), signal);
}

export async function request(turn: Turn, purpose: Purpose, context: Context, instruction?: string): Promise<Response> {
  const { conversation, model, signal, drafts } = turn;
  const { state, info } = conversation;
  const prompt = render(turn.setup, context, instruction);
  const estimate = estimateTokens(turn.setup, context) + tokensIn(instruction?.length ?? 0);
  const tokens = corrected(estimate, state.measure);

  for (let retries = 0; !signal.aborted; retries++) {
    const report = await turnToWrite(turn);
    const reserved = await reserve(turn, purpose, { estimate, tokens }).catch((error: unknown) => {
      report(false);
      throw error;
    });
    if ('ending' in reserved) report(false);
    if ('ending' in reserved) return { type: 'none', ending: reserved.ending };
    turn.crashPoint('request-recorded');

    const sent = { ...prompt, ...reserved, conversation: turn.tree.root.id, namespace: info.namespace };
    const startedAt = state.seq;
    const onText = (delta: string) => {
      if (purpose === 'work')
        drafts.extend(
          info.id,
          startedAt,
          turn.keys.some((key) => delta.includes(key)) ? scrub(delta, turn.keys) : delta,
        );
      turn.crashPoint('reply-streaming');
    };
    // The disk catches up while the provider works. Should that fail, so does the next record.
    const flushed = conversation.flush().catch(() => {});
    const onBegin = () => {
      report(true);
      warmShell(turn);
    };
    const outcome = await model.send(sent, { signal, onText, onBegin }).finally(() => report(false));
    await flushed;
    if (outcome.type === 'reply') {
      const uncounted = outcome.usage ? undefined : { outputTokens: tokensIn(JSON.stringify(outcome.parts).length) };
      return { type: 'reply', reply: outcome, charge: chargeOf(turn, outcome, uncounted), request: sent };
    }

    const { kind, message, partial } = outcome;
    const blamesImage = (kind === 'refused' || kind === 'transient') && /image|vision|multimodal/i.test(message);
    const retryInMs = retryDelayMs(outcome, retries, turn.answered !== undefined);
    await conversation.record({
      type: 'request_failed',
      message,
      retryInMs,
      charge: partial && chargeOf(turn, partial, { outputTokens: tokensIn(partial.streamedChars ?? 0) }),
      overflow: kind === 'overflow' ? overflowOf(turn, outcome, tokens) : undefined,
    });
    if (kind === 'aborted') break;
    if (blamesImage && (await foldImages(turn, message))) return { type: 'none' };
    if (kind === 'overflow' && state.overflows < MAX_OVERFLOWS) return { type: 'none' };
    if (kind === 'overflow') {
      const remedy = 'Nothing more can be removed. Shorten the task, the guides or the tools, or use a larger window.';
      return { type: 'none', ending: failedInService('context_overflow', `${message} ${remedy}`) };
    }
    if (retryInMs === undefined) {
      return {
        type: 'none',
        ending: failedInService(
          kind === 'refused' ? 'model_refused_request' : 'model_unavailable',
          `${model.name}: ${message}`,
        ),
      };
    }
    await turn.clock.sleep(retryInMs, signal);
  }
  return { type: 'none', ending: INTERRUPTED };
}
