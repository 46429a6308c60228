// Puts the agent's requests to the user.
import type { Approve, PendingApproval } from '../../../agent/index.js';
import { cleanText } from '../../../workspace/index.js';
import { approver, questionOf } from '../../terminal/approver.js';
import { no, yes } from '../../terminal/question.js';
import { bold, dim, plain, yellow } from '../../terminal/style.js';
import { changeBy, pathChangedBy } from './file-changes.js';
import type { Session } from './session.js';
import { promptLines } from './transcript.js';

/** All that is to be approved is shown, however long: what was cut could hide anything. */
async function preambleOf({ workspace }: Session, request: PendingApproval): Promise<string[]> {
  const { tool } = request;
  const [first = '', ...rest] = plain(questionOf(request)).split('\n');
  const lines = ['', `${yellow('?')} ${bold(first)}`, ...rest.map((line) => `  ${line}`)];
  const path = tool && pathChangedBy(tool);
  if (!tool || path === undefined) return lines;
  const { files } = workspace;
  const read = async () => files.read(files.readable(path), ({ bytes }) => bytes && cleanText(bytes));
  return [...lines, ...changeBy(tool, await read().catch(() => undefined)).lines.map((line) => `  ${line}`)];
}

/** `before` resolves once all that led up to a request is on the screen. */
export function approvalsAt(session: Session, before: (request: PendingApproval) => Promise<unknown>): Approve {
  const { console } = session;
  return async (request, { signal }) => {
    const { kind, scope, forTurn } = request;
    if (kind === 'question') {
      await before(request);
      const reply = await console.ask(
        { title: 'Your answer', choices: [] },
        signal,
        await preambleOf(session, request),
      );
      if (reply) console.print(promptLines(reply.text, console.width));
      return { approved: reply !== undefined, answer: reply?.text };
    }
    // A request to widen the sandbox is beyond --yes, but here there is someone to ask.
    if (session.flags.yes && (await approver(true)(request, { signal })) === true) return true;
    await before(request);
    const choices = [
      yes(forTurn || kind === 'sandbox-unavailable' ? 'Yes, for this turn' : 'Yes, this once'),
      ...(scope ? [{ key: 'a', words: ['always'], label: `Always, in this folder: ${scope}` }] : []),
      no('No, and say why if you like: n use the cache', true),
    ];
    const answer = await console.ask({ title: 'Allow this?', choices }, signal, await preambleOf(session, request));
    if (!answer) return false;
    const { key, text } = answer;
    const verdict = { y: 'Allowed', a: `Always allowed: ${scope}` }[key] ?? `Refused${text && `: ${text}`}`;
    console.print([dim(`  ${plain(verdict).replaceAll('\n', ' ')}`)]);
    return { approved: key !== 'n', always: key === 'a', reason: text ? `The user said no: ${text}` : undefined };
  };
}
