// Commands that Longhaul runs for itself, confined as an agent's are.
import { randomUUID } from 'node:crypto';
import { dirname, join } from 'node:path';
import {
  codeOf,
  type Env,
  field,
  LonghaulError,
  messageOf,
  shellWord,
  systemClock,
  untilAborted,
} from '../../core/index.js';
import { openWorkspace, removeTempFolder, type Workspace, type WorkspaceOptions } from '../../workspace/index.js';
import { reportOn } from './commands.js';

const CHECK_TIMEOUT_SECS = 3600;
const KEPT_STDERR_BYTES = 4000;

async function withWorkspace<T>(
  options: WorkspaceOptions,
  env: Env,
  work: (workspace: Workspace) => Promise<T>,
): Promise<T> {
  const conversation = randomUUID();
  const opened = openWorkspace(options, { conversation, hidden: [], env });
  const commands = opened.commands.apart();
  try {
    return await work({ ...opened, commands });
  } finally {
    await commands.close();
    await removeTempFolder(conversation, env);
  }
}

/** A command's two streams arrive as one, so this holds back stderr, and prints the end of it last, after `divider`. */
const withStderrLast = (line: string, divider: string): string =>
  [
    'stderr=$(mktemp) || exit',
    `(eval ${shellWord(line)}) 2> "$stderr"`,
    'code=$?',
    `[ -s "$stderr" ] && printf '\\n%s\\n' ${divider} && tail -c ${KEPT_STDERR_BYTES} "$stderr"`,
    'rm -f "$stderr"',
    'exit $code',
  ].join('\n');

/**
 * Runs a command in a sandbox and a temp folder of its own, and records nothing. With `stdoutOnly`, what it wrote to
 * stderr is in `feedback` but not in `output`.
 */
export function runCheck(
  workspace: WorkspaceOptions,
  line: string,
  options: { env: Env; signal?: AbortSignal; cwd?: string; timeoutSecs?: number; stdoutOnly?: boolean },
): Promise<{ passed: boolean; feedback: string; output: string }> {
  const { env, signal, cwd = '.', timeoutSecs = CHECK_TIMEOUT_SECS, stdoutOnly } = options;
  const divider = randomUUID();
  const script = stdoutOnly ? withStderrLast(line, divider) : line;
  return withWorkspace(workspace, env, async ({ commands, root, reach }) => {
    const command = await commands.start('check', script, join(root, cwd), reach);
    void command.stopAfter(timeoutSecs, systemClock);
    if (!(await untilAborted(command.ended, signal))) await command.stop('interrupted');
    const { text, isError, value } = reportOn('check', command, line);
    const [output = ''] = String(field(value, 'output')).split(divider);
    return { passed: !isError, feedback: `$ ${line}\n${text.replace(divider, '[stderr]')}`, output };
  });
}

/** The refusal ends with `remedy`, which says what the caller's user can do without a sandbox. */
export async function requireSandbox(
  env: Env,
  remedy = "Or pass --no-sandbox, to run the model's code with all of your own rights.",
): Promise<void> {
  const anywhere = { root: dirname(process.execPath), readOnly: ['.'] };
  await withWorkspace(anywhere, env, ({ commands }) => commands.prepare('sandbox')).catch((error: unknown) => {
    if (codeOf(error) !== 'sandbox_unavailable') throw error;
    throw new LonghaulError('sandbox_unavailable', `${messageOf(error)} ${remedy}`);
  });
}
