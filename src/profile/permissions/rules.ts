// Whether a profile allows a call, denies it, or wants the user asked.
import { matchesToolPattern, matchesWildcard, nearest, splitAlternatives } from '../../core/index.js';
import type { ApprovalRequest, JsonObject } from '../../journal/index.js';
import { FILE_WRITERS } from '../../tools/index.js';
import type { Workspace } from '../../workspace/index.js';
import type { Profile, Ruling } from '../profile.js';
import { type Subject, subjectsOf } from './subjects.js';

/** `byName` is set where a rule spells out the tool's name, rather than covering it with a pattern. */
export type Permission =
  | { verdict: 'allow'; byName: boolean }
  | { verdict: 'ask'; request: ApprovalRequest }
  | { verdict: 'deny'; reason: string };

export interface Rule {
  tool: string;
  pattern: string;
  verdict: Ruling;
}

interface Call {
  name: string;
  input: JsonObject;
}

const ANYTHING = '*';
/** These tools show what a file holds or that it exists, so the path rules of `read_file` apply to them too. */
const READERS = ['grep', 'list_files', 'file_stat', 'edit_file'];

export const rulesOf = ({ permissions = {} }: Profile): Rule[] =>
  Object.entries(permissions).flatMap(([tool, given]) =>
    Object.entries(typeof given === 'string' ? { [ANYTHING]: given } : given).map(([pattern, verdict]) => ({
      tool,
      pattern,
      verdict,
    })),
  );

export function rulesToPermissions(rules: readonly Rule[]): Profile['permissions'] {
  const byTool = new Map<string, Map<string, Ruling>>();
  for (const { tool, pattern, verdict } of rules) {
    const patterns = byTool.get(tool) ?? new Map<string, Ruling>();
    byTool.set(tool, patterns.get(pattern) === 'deny' ? patterns : patterns.set(pattern, verdict));
  }
  return rules.length
    ? Object.fromEntries([...byTool].map(([tool, patterns]) => [tool, Object.fromEntries(patterns)]))
    : undefined;
}

const coversPattern = (wide: Rule, narrow: Rule) =>
  matchesWildcard(wide.pattern, narrow.pattern) || narrow.pattern.startsWith(`${wide.pattern.replace(/\/$/, '')}/`);
const coversTool = (wide: Rule, narrow: Rule) =>
  splitAlternatives(narrow.tool).every((one) => matchesToolPattern(wide.tool, one));

/** Whether `wide` matches every call that `narrow` does. */
export const covers = (wide: Rule, narrow: Rule): boolean => coversTool(wide, narrow) && coversPattern(wide, narrow);

const guardsReading = ({ tool, pattern, verdict }: Rule) =>
  matchesToolPattern(tool, 'read_file') && pattern !== ANYTHING && verdict !== 'allow';

function rulesFor(profile: Profile, { name, input }: Call): Rule[] {
  // An MCP server runs outside the sandbox, so nothing else would keep it from a file that the agent must not read.
  const mayRead = READERS.includes(name) || (name.includes('__') && typeof input.path === 'string');
  const names = FILE_WRITERS.includes(name) ? FILE_WRITERS : [name];
  return rulesOf(profile).filter(
    (rule) => names.some((one) => matchesToolPattern(rule.tool, one)) || (mayRead && guardsReading(rule)),
  );
}

/** An allow beats an ask only as an exception to it: by a narrower pattern, or by the same one for fewer tools. */
function isException(allow: Rule, ask: Rule, name: string): boolean {
  if (allow.pattern !== ask.pattern) return coversPattern(ask, allow);
  const isOwn = allow.tool === name && FILE_WRITERS.includes(ask.tool);
  return allow.tool !== ask.tool && (isOwn || coversTool(ask, allow));
}

/** Returns the rules that decide for one subject. They all have the same verdict. */
function decidingRules(rules: readonly Rule[], name: string, subject: Subject | undefined): Rule[] {
  const matching = (verdict: Ruling) =>
    rules.filter(
      (rule) =>
        rule.verdict === verdict &&
        (rule.pattern === ANYTHING || subject?.[verdict === 'allow' ? 'is' : 'mayBe'](rule.pattern)),
    );
  const [denials, allows] = [matching('deny'), matching('allow')];
  const asks = matching('ask').filter((ask) => !allows.some((allow) => isException(allow, ask, name)));
  return [denials, asks].find((found) => found.length) ?? allows;
}

const describeRule = ({ tool, pattern }: Rule) =>
  pattern === ANYTHING ? tool : `${tool} for ${JSON.stringify(pattern)}`;

/**
 * Builds the request. An answer of "always" covers this exact command, this host, or whatever the same rules ask about.
 */
function requestFor({ name, input }: Call, subject: Subject | undefined, asks: readonly Rule[]): ApprovalRequest {
  const patterns = [...new Set(asks.map(({ pattern }) => pattern))].filter((pattern) => pattern !== ANYTHING);
  const byRule = patterns.length ? `${name} on ${patterns.sort().join(' and ')}` : name;
  const scopes = { command: `${name}: ${subject?.text}`, host: `${name} from ${subject?.text}`, path: byRule };
  const scope = scopes[subject?.kind ?? 'path'];
  const isSimple = subject && (name === 'read_file' || FILE_WRITERS.includes(name));
  const question = isSimple ? `Run ${name} on ${subject.text}?` : `Run ${name} with ${JSON.stringify(input)}?`;
  if (name !== 'execute_command' || !subject) return { kind: 'tool', question, scope };
  const where = typeof input.cwd === 'string' ? ` in ${input.cwd}` : '';
  return { kind: 'tool', question: `Run this command${where}?\n${subject.text}`, scope };
}

/** Returns undefined if no rule covers the call. The tool then decides whether to ask. */
export function permissionFor(profile: Profile, call: Call, workspace: Workspace | undefined): Permission | undefined {
  const rules = rulesFor(profile, call);
  if (rules.length === 0) return undefined;
  const subjects = subjectsOf(call.name, call.input, workspace);
  const decided = (subjects.length ? subjects : [undefined]).map((subject) => decidingRules(rules, call.name, subject));
  const denial = decided.flat().find(({ verdict }) => verdict === 'deny');
  if (denial)
    return { verdict: 'deny', reason: `The permissions deny ${describeRule(denial)}. Do not try another way to it.` };
  const asks = decided.flat().filter(({ verdict }) => verdict === 'ask');
  if (asks.length) return { verdict: 'ask', request: requestFor(call, subjects[0], asks) };
  const byName = decided.every((found) => found.some(({ tool }) => splitAlternatives(tool).includes(call.name)));
  return decided.every((found) => found.length) ? { verdict: 'allow', byName } : undefined;
}

/**
 * Combines the verdicts of several profiles, such as a worker's and its leads'. A call is allowed only if all allow it.
 */
export function strictest(permissions: readonly (Permission | undefined)[]): Permission | undefined {
  const denial = permissions.find((permission) => permission?.verdict === 'deny');
  if (denial) return denial;
  const requests = permissions.flatMap((permission) => (permission?.verdict === 'ask' ? permission.request : []));
  const [request] = requests;
  // The scopes are joined, so that an "always" for one profile's question does not answer another profile's.
  const scope = [...new Set(requests.map((one) => one.scope))].join(', and ');
  if (request) return { verdict: 'ask', request: { ...request, scope } };
  return permissions.includes(undefined) ? undefined : permissions[0];
}

/** The patterns of the paths that the profile denies to `read_file`, and so to every other tool. */
export const deniedReadsOf = (profile: Profile): string[] =>
  rulesOf(profile).flatMap((rule) => (guardsReading(rule) && rule.verdict === 'deny' ? rule.pattern : []));

/** Returns warnings about rules and hooks that can have no effect, which their author would otherwise rely on. */
export function ineffectiveRuleWarnings(profile: Profile, toolNames: readonly string[]): string[] {
  const { beforeTool = [], afterTool = [] } = profile.hooks ?? {};
  const rules = rulesOf(profile);
  const named = [
    ...rules.map(({ tool }) => tool),
    ...[...beforeTool, ...afterTool].flatMap(({ tools }) => tools ?? []),
  ];
  const unknownTools = [...new Set(named.flatMap(splitAlternatives))].filter(
    (pattern) => !pattern.includes('__') && !toolNames.some((name) => matchesWildcard(pattern, name)),
  );
  const meant = (name: string) => (/^(bash|sh|shell)\b/i.test(name) ? 'execute_command' : nearest(name, toolNames));
  const blanketDenials = rules.filter(({ verdict, pattern }) => verdict === 'deny' && pattern === ANYTHING);
  const overruled = rules.filter(
    (rule) => rule.verdict === 'allow' && blanketDenials.some((deny) => covers(deny, rule)),
  );
  return [
    ...unknownTools.map(
      (name) => `A permission or a hook is for "${name}", which is no tool. The nearest is ${meant(name)}.`,
    ),
    ...overruled.map(
      (rule) => `Allowing ${describeRule(rule)} has no effect, since deny wins. Make the wider rule an ask.`,
    ),
  ];
}
