// Which of a project's settings the user has trusted. It is kept in the journal, which agents cannot reach.

import { DEFAULT_NAMESPACE, grantsOf } from '../../agent/index.js';
import { clip, field, printable } from '../../core/index.js';
import { type Journal, type JsonObject, StoredValue } from '../../journal/index.js';
import type { ProjectPart } from './project.js';

/** `changed` was trusted or refused as it once stood. `harmless` needs no trust. */
export type Standing = 'harmless' | 'trusted' | 'refused' | 'changed' | 'unknown';

const shelfOf = (journal: Journal, folder: string) => new StoredValue(journal, DEFAULT_NAMESPACE, `trust ${folder}`);

const grantsIn = (journal: Journal, folder: string) =>
  grantsOf(journal, { id: '', namespace: DEFAULT_NAMESPACE, folder });

export async function standingOf(journal: Journal, { folder, name, powers, digest }: ProjectPart): Promise<Standing> {
  if (powers.length === 0) return 'harmless';
  const decision = field(await shelfOf(journal, folder).get(), name);
  if (!decision) return 'unknown';
  if (field(decision, 'digest') !== digest) return 'changed';
  return field(decision, 'trusted') === true ? 'trusted' : 'refused';
}

export const holdsInFull = (standing: Standing): boolean => standing === 'harmless' || standing === 'trusted';

export function decide(journal: Journal, { folder, name, digest }: ProjectPart, trusted: boolean): Promise<void> {
  return shelfOf(journal, folder).update((all) => ({ ...(all as JsonObject), [name]: { digest, trusted } }));
}

/** Forgets the folder's trust, and all that was allowed in it for good. */
export async function revoke(journal: Journal, folder: string): Promise<void> {
  for (const shelf of [shelfOf(journal, folder), grantsIn(journal, folder)])
    if (await shelf.get()) await shelf.update(() => null);
}

/** What the user has answered "always" to in the folder. */
export async function allowedIn(journal: Journal, folder: string): Promise<string[]> {
  const scopes = await grantsIn(journal, folder).get();
  return Array.isArray(scopes) ? scopes.map(String) : [];
}

export const filesOf = ({ files }: ProjectPart): string => files.join(' and ');

/** Each in full, since whatever was cut could be the harmful part. */
export const listOfPowers = ({ powers }: ProjectPart): string => powers.map((power) => `  ${power}`).join('\n');

export const STANDINGS: Record<Standing, string> = {
  harmless: 'needs no trust',
  trusted: 'trusted',
  refused: 'not trusted',
  unknown: 'not trusted',
  changed: 'changed, and not trusted as it now stands',
};

export function withheldNotice(part: ProjectPart, standing: Standing): string {
  const sections = [...new Set(part.powers.flatMap((power) => /^\w+(?=[.:])/.exec(power) ?? []))];
  return `${filesOf(part)}: ${STANDINGS[standing]}. Left out: what it adds under ${clip(sections.join(', '), 200)}.`;
}

export const TO_TRUST = 'To see all that, run: longhaul trust --show. To accept it: longhaul trust';

/** Undefined for no answer, which is not remembered. Ctrl-C raises SIGINT as ever, and counts as none. */
export async function askToTrust(part: ProjectPart, standing: Standing): Promise<boolean | undefined> {
  const { createInterface } = await import('node:readline');
  const lines = createInterface({ input: process.stdin, terminal: false });
  const close = () => lines.close();
  // Where nothing else listens, the signal must end the process as it always does.
  if (process.listenerCount('SIGINT')) process.once('SIGINT', close);
  const heading = `${filesOf(part)} ${standing === 'changed' ? 'changed, and would now' : 'would'} apply this:`;
  const caution = 'Hooks and MCP servers run as you, outside the sandbox.';
  process.stderr.write(printable(`${heading}\n${listOfPowers(part)}\n${caution}\nTrust it? [y/n/Enter: not now] `));
  const answer = await new Promise<string>((resolve) => lines.once('line', resolve).once('close', () => resolve('')));
  process.off('SIGINT', close);
  close();
  return /^\s*(y|yes|n|no)\s*$/i.test(answer) ? /y/i.test(answer) : undefined;
}
