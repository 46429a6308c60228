// Asks the user to approve the agent's calls and to answer its questions.
import type { Approve, PendingApproval } from '../../../agent/index.js';
import { cleanText } from '../../../workspace/index.js';
import { approvalQuestion, createApprover } from '../../terminal/approver.js';
import { no, yes } from '../../terminal/question.js';
import { bold, dim, plain, yellow } from '../../terminal/style.js';
import { diffOfCall, pathChangedBy } from './file-changes.js';
import type { Session } from './session.js';
import { promptLines } from './transcript.js';

/** Shows the whole request however long it is, because a part that was cut could hide something harmful. */
async function describeRequest({ workspace }: Session, request: PendingApproval): Promise<string[]> {
  const { tool } = request;
  const [first = '', ...rest] = plain(approvalQuestion(request)).split('\n');
  const lines = ['', `${yellow('?')} ${bold(first)}`, ...rest.map((line) => `  ${line}`)];
  const path = tool && pathChangedBy(tool);
  if (!tool || path === undefined) return lines;
  const { files } = workspace;
  const read = async () => files.read(files.readable(path), ({ bytes }) => bytes && cleanText(bytes));
  return [...lines, ...diffOfCall(tool, await read().catch(() => undefined)).lines.map((line) => `  ${line}`)];
}

/** `waitForEvents` resolves once the events that led up to a request are on the screen. */
export function chatApprover(session: Session, waitForEvents: (request: PendingApproval) => Promise<unknown>): Approve {
  const { console } = session;
  return async (request, { signal }) => {
    const { kind, scope, forTurn } = request;
    if (kind === 'question') {
      await waitForEvents(request);
      const reply = await console.ask(
        { title: 'Your answer', choices: [] },
        signal,
        await describeRequest(session, request),
      );
      if (reply) console.print(promptLines(reply.text, console.width));
      return { approved: reply !== undefined, answer: reply?.text };
    }
    // --yes never approves a request to widen the sandbox. In the chat the user is asked instead.
    if (session.flags.yes && (await createApprover(true)(request, { signal })) === true) return true;
    await waitForEvents(request);
    const choices = [
      yes(forTurn || kind === 'sandbox-unavailable' ? 'Yes, for this turn' : 'Yes, this once'),
      ...(scope ? [{ key: 'a', words: ['always'], label: `Always, in this folder: ${scope}` }] : []),
      no('No, and say why if you like: n use the cache', true),
    ];
    const answer = await console.ask(
      { title: 'Allow this?', choices },
      signal,
      await describeRequest(session, request),
    );
    if (!answer) return false;
    const { key, text } = answer;
    const verdict = { y: 'Allowed', a: `Always allowed: ${scope}` }[key] ?? `Refused${text && `: ${text}`}`;
    console.print([dim(`  ${plain(verdict).replaceAll('\n', ' ')}`)]);
    return { approved: key !== 'n', always: key === 'a', reason: text ? `The user said no: ${text}` : undefined };
  };
}
