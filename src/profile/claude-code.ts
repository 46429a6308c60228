// Reads an agent file of Claude Code's as a profile.
import { isRecord } from '../core/index.js';
import { WORKSPACE_TOOLS } from '../tools/index.js';

const COUNTERPARTS = new Map(
  Object.entries({
    Read: ['read_file', 'file_stat'],
    Write: ['write_file'],
    Edit: ['edit_file'],
    MultiEdit: ['edit_file'],
    Glob: ['list_files'],
    LS: ['list_files'],
    Grep: ['grep'],
    Bash: ['execute_command', 'command_output', 'stop_command'],
    WebFetch: ['web_fetch'],
  }),
);
const HELD_BY_DEFAULT = [...WORKSPACE_TOOLS.map(({ name }) => name), '*__*'];
const MODEL_ALIASES = ['inherit', 'haiku', 'sonnet', 'opus', 'fable'];
const WITHOUT_COUNTERPART = ['permissionMode', 'maxTurns', 'skills', 'memory', 'background', 'isolation'];
/** The others hold an agent back, so to pass over them would widen it. */
const LOOSE_MODES = ['default', 'acceptEdits', 'bypassPermissions'];

type Fields = Record<string, unknown>;

export interface Doubt {
  field: string;
  problem: string;
}

const isList = (value: unknown): value is string | unknown[] => typeof value === 'string' || Array.isArray(value);

const isClaudeForm = (path: string, { tools, model, disallowedTools, color }: Fields) =>
  path.includes('.claude/agents/') ||
  isList(tools) ||
  MODEL_ALIASES.includes(String(model)) ||
  (disallowedTools ?? color) !== undefined;

/** Entries look like `Read`, `Bash(git diff:*)`, `mcp__github` and `mcp__github__get_issue`. */
function entriesIn(list: unknown): { entry: string; tools: string[] }[] {
  const entries = isList(list)
    ? ([list]
        .flat()
        .join()
        .match(/[\w*-]+(\([^()]*\))?/g) ?? [])
    : [];
  return entries.map((entry) => {
    const name = entry.replace(/\(.*/s, '');
    const served = /^mcp__(.+)/.exec(name)?.[1];
    const tools = served ? [served.includes('__') ? served : `${served}__*`] : COUNTERPARTS.get(name);
    return { entry, tools: tools ?? (HELD_BY_DEFAULT.includes(name) || name === 'web_fetch' ? [name] : []) };
  });
}

function toolsOf({ tools: allowed, disallowedTools }: Fields): Fields {
  const entries = entriesIn(allowed);
  const named = entries.flatMap(({ tools }) => tools);
  const limits = isList(allowed) && !entries.some(({ entry }) => entry === '*');
  // What is held anyway goes unsaid, since a project needs trust for each tool that it grants.
  const all = [
    ...(limits ? HELD_BY_DEFAULT : []).filter((name) => !named.includes(name)).map((name) => [name, false]),
    ...named.filter((name) => !HELD_BY_DEFAULT.includes(name)).map((name) => [name, true]),
    ...entriesIn(disallowedTools).flatMap(({ tools }) => tools.map((name) => [name, false])),
  ];
  return Object.fromEntries(all) as Fields;
}

/** Any other profile comes back as it is. So does a field that is not understood, for the schema to refuse. */
export function fromClaudeForm(path: string, given: Fields): { value: Fields; doubts: Doubt[] } {
  if (!isClaudeForm(path, given)) return { value: given, doubts: [] };
  const { color: _, ...value } = given;
  const { tools = {}, disallowedTools, permissions = {}, model = 'inherit', effort, permissionMode } = given;
  const doubts: Doubt[] = [];

  if (isList(tools) || isRecord(tools)) value.tools = { ...(isList(tools) ? {} : tools), ...toolsOf(given) };
  if (isList(disallowedTools)) delete value.disallowedTools;
  const limited = entriesIn(tools).flatMap(({ entry, tools: [first] }) => (first && entry.includes('(') ? first : []));
  if (limited.length && isRecord(permissions)) {
    value.permissions = { ...Object.fromEntries(limited.map((name) => [name, 'ask'])), ...permissions };
    const problem = 'Patterns are not read here, so each call of such a tool asks. Write them under "permissions".';
    doubts.push({ field: 'tools', problem });
  }

  if (typeof model === 'string') {
    const isAlias = MODEL_ALIASES.includes(model);
    value.model = {
      default: isAlias ? undefined : model.replace(/^(?=claude-)/, 'anthropic/'),
      reasoningEffort: effort,
    };
    delete value.effort;
    if (isAlias && model !== 'inherit')
      doubts.push({
        field: 'model',
        problem: "An alias is not followed, so the run's model is used. Write PROVIDER/ID.",
      });
  }

  for (const field of WITHOUT_COUNTERPART.filter((name) => name in value)) {
    if (field === 'permissionMode' && !LOOSE_MODES.includes(String(permissionMode))) continue;
    delete value[field];
    doubts.push({ field, problem: 'It has no effect here.' });
  }
  return { value, doubts };
}
