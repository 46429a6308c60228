// While an agent is only being measured, its hooks run in the sandbox, so that they change nothing but its workspace.
import { statSync } from 'node:fs';
import { mkdtemp, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { attempt, clip, type Env, homeFolder, messageOf, shellWord } from '../core/index.js';
import { runCheck } from '../tools/index.js';
import { removeFolder } from '../workspace/index.js';
import type { HookEnd } from './hook-process.js';
import type { Turn } from './turn.js';

const SCRIPT = /\.([cm]?[jt]s|py|rb|pl|php|sh|bash|jq|awk)$/;
const BLOCKED =
  /Read-only file system|Operation not permitted|not resolve host|name resolution|Network is unreachable|ENOTFOUND|EAI_AGAIN|ENETUNREACH|ECONNREFUSED|Connection refused|(Couldn't|Could not|Failed to) connect/i;
const MISSING = /No such file|ENOENT|Directory nonexistent/;

/** The programs and scripts that a command names by an absolute path, or by one under the home folder. */
export function scriptsNamedIn(command: string, env: Env): string[] {
  const words = [...command.matchAll(/"([^"]*)"|'([^']*)'|[^\s"';&|<>()]+/g)].map(
    ([word, double, single]) => double ?? single ?? word,
  );
  return words
    .map((word) => word.replace(/^(~|\$HOME|\$\{HOME\})(?=\/)/, () => homeFolder(env)))
    .filter((path) => {
      const stats = path.startsWith('/') ? attempt(() => statSync(path)) : undefined;
      return stats?.isFile() && (SCRIPT.test(path) || (stats.mode & 0o111) !== 0);
    });
}

/** Whether a hook seems to have failed for want of the network, or of a file outside the workspace. */
function wasBlocked(command: string, output: string, root: string): boolean {
  if (!output) return /\b(curl|wget)\b/.test(command);
  const lacksOutsideFile = (line: string) => MISSING.test(line) && /[\s'"]\//.test(line) && !line.includes(root);
  return BLOCKED.test(output) || output.split('\n').some(lacksOutsideFile);
}

/** A hook that the sandbox stops, such as one that sends a notice, has not objected to the agent's work. */
export async function runConfinedHook(
  turn: Turn,
  command: string,
  { stdin, env, timeoutMs }: { stdin: string; env: Env; timeoutMs: number },
): Promise<HookEnd> {
  const passOver = async (why: string): Promise<HookEnd> => {
    const message = `The hook \`${clip(command, 80)}\` is passed over while measuring: ${clip(why, 200)}`;
    await turn.conversation.record({ type: 'warned', message });
    return { failure: undefined, output: '' };
  };
  const { workspace } = turn.crew.lead.holdings;
  if (!workspace) return passOver('There is no workspace to confine it to.');

  // A sandboxed command has no stdin, so the hook reads its line from a file.
  const folder = await mkdtemp(join(tmpdir(), 'longhaul-hook-'));
  try {
    const input = join(folder, 'stdin');
    await writeFile(input, stdin);
    const readOnly = [...(workspace.readOnly ?? []), input, ...scriptsNamedIn(command, env)];
    const { passed, output } = await runCheck(
      { ...workspace, sandbox: true, readOnly },
      `exec < ${shellWord(input)}; ${command}`,
      { env, signal: turn.signal, timeoutSecs: timeoutMs / 1000 },
    );
    if (passed) return { failure: undefined, output: '' };
    if (wasBlocked(command, output, workspace.root)) return await passOver(output || 'It needs the network.');
    return { failure: 'failed in the sandbox, where hooks run while measuring', output: output.trim() };
  } catch (error) {
    return await passOver(messageOf(error));
  } finally {
    await removeFolder(folder);
  }
}
