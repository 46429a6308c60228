// `longhaul doctor`: what a run would find here, what is missing, and the remedy. It starts no hook or server.
import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { DEFAULT_NAMESPACE } from '../../../agent/index.js';
import { configFolder, type Env, keysIn, messageOf, plural, scrub } from '../../../core/index.js';
import { AUXILIARY, type Journal, postgresNameOf, SqliteJournal } from '../../../journal/index.js';
import { layered, type Profile } from '../../../profile/index.js';
import { createRuntime } from '../../../runtime/index.js';
import { secretsOfServers } from '../../../tools/index.js';
import { folderOf } from '../../../workspace/index.js';
import type { AgentFlags } from '../../flags.js';
import { openJournal, requestOf } from '../../settings/open-runtime.js';
import type { ProjectPart } from '../../settings/project.js';
import { loadSettings, type Settings } from '../../settings/settings.js';
import {
  allowedIn,
  filesOf,
  holdsInFull,
  STANDINGS,
  standingOf,
  TO_TRUST,
  withheldNotice,
} from '../../settings/trust.js';
import {
  type Finding,
  keysFound,
  modelFound,
  sandboxFound,
  serversFound,
  skillsFound,
  withheldFound,
} from './doctor-checks.js';

const NO_SETTINGS: Settings = {
  options: { defaults: {}, skills: [] },
  profile: undefined,
  files: [],
  readOnly: [],
  passEnv: [],
  warnings: [],
};

const hasFailed = (findings: Finding[]) => findings.some(({ status }) => status === 'fail');

/** Writes a stream and removes it again. If that fails, an empty journal stands in for the other checks. */
async function journalFound(env: Env): Promise<[Journal, Finding]> {
  const topic = 'journal';
  const url = env.LONGHAUL_DATABASE_URL;
  let journal: Journal | undefined;
  try {
    journal = openJournal();
    const { id } = await journal.open({ id: `${AUXILIARY}doctor-${randomUUID()}`, namespace: DEFAULT_NAMESPACE });
    await journal.delete(await journal.acquire(id));
    const detail = url ? `Postgres, reached at ${postgresNameOf(url)}` : `SQLite, in ${journal.files[0]}`;
    return [journal, { topic, status: 'ok', detail }];
  } catch (error) {
    await journal?.close().catch(() => {});
    const remedy = url ? undefined : 'LONGHAUL_HOME can name another folder for it.';
    return [new SqliteJournal(), { topic, status: 'fail', detail: messageOf(error), remedy }];
  }
}

async function settingsFound(
  flags: AgentFlags,
  root: string,
  env: Env,
  journal: Journal,
): Promise<[Settings, Finding[]]> {
  const topic = 'settings';
  const findings: Finding[] = [];
  const admit = async (part: ProjectPart) => {
    const standing = await standingOf(journal, part);
    findings.push(
      holdsInFull(standing)
        ? { topic, status: 'ok', detail: `${filesOf(part)}: ${STANDINGS[standing]}` }
        : { topic, status: 'warn', detail: withheldNotice(part, standing), remedy: TO_TRUST },
    );
    return holdsInFull(standing);
  };
  try {
    const settings = await loadSettings(flags, { root, env, admit });
    findings.unshift(...settings.files.map((detail): Finding => ({ topic, status: 'ok', detail })));
    findings.push(...settings.warnings.map((detail): Finding => ({ topic, status: 'warn', detail })));
    const none = `none; they would be in ${join(configFolder(env), 'settings.yaml')} or .longhaul/settings.yaml`;
    return [settings, findings.length ? findings : [{ topic, status: 'ok', detail: none }]];
  } catch (error) {
    const remedy = 'Until that is corrected, the findings below are without any settings.';
    return [NO_SETTINGS, [{ topic, status: 'fail', detail: messageOf(error), remedy }]];
  }
}

/** Starts a run that is interrupted already, in a journal of its own: it meets every check, and sends nothing. */
async function rehearsal(flags: AgentFlags, settings: Settings, whole: Profile): Promise<Finding[]> {
  const topic = 'run';
  const servers = Object.entries(whole.mcp ?? {}).map(([name, server]) => [name, { ...server, disabled: true }]);
  const profile = { ...settings.profile, mcp: Object.fromEntries(servers) as Profile['mcp'] };
  const findings: Finding[] = [];
  // The skills have a finding of their own.
  const inMemory = new SqliteJournal();
  const runtime = createRuntime({ ...settings.options, skills: [], journal: inMemory });
  try {
    const run = await runtime.start(
      { ...requestOf(flags, settings), profile, task: '.' },
      { signal: AbortSignal.abort() },
    );
    for await (const event of run.events())
      if (event.type === 'warning') findings.push({ topic, status: 'warn', detail: event.message });
    return [...findings, { topic, status: 'ok', detail: 'can start' }];
  } catch (error) {
    return [{ topic, status: 'fail', detail: messageOf(error) }];
  } finally {
    await runtime.close();
    await inMemory.close();
  }
}

function hooksFound({ hooks = {} }: Profile): Finding[] {
  const counts = Object.entries(hooks).map(([event, list]) => `${plural(list.length, 'hook')} at ${event}`);
  return counts.length ? [{ topic: 'hooks', status: 'ok', detail: counts.join(', ') }] : [];
}

export async function examine(flags: AgentFlags): Promise<Finding[]> {
  const { env } = process;
  const root = folderOf('.');
  const [journal, ofJournal] = await journalFound(env);
  try {
    const [settings, ofSettings] = await settingsFound(flags, root, env, journal);
    const whole = layered(settings.options.defaults, settings.profile ?? {});
    const named = requestOf(flags, settings).model ?? whole.model?.default;
    const ofModel = await modelFound(named, settings.options, env);
    const findings = [
      ...ofSettings,
      ...keysFound(env),
      ...withheldFound(env, settings.passEnv),
      ...ofModel,
      await sandboxFound(root, flags.sandbox, env),
      ofJournal,
      ...(await skillsFound(whole, settings.options.skills)),
      ...serversFound(whole, root, env),
      ...hooksFound(whole),
      ...(await allowedIn(journal, root)).map((detail): Finding => ({ topic: 'always', status: 'ok', detail })),
    ];
    if (!hasFailed(findings)) findings.push(...(await rehearsal(flags, settings, whole)));
    const secrets = [...keysIn(env), ...secretsOfServers(whole.mcp ?? {}, env)];
    return findings.map((finding) => ({ ...finding, detail: scrub(finding.detail, secrets) }));
  } finally {
    await journal.close();
  }
}

export function tableOf(findings: readonly Finding[]): string {
  const width = Math.max(...findings.map(({ topic }) => topic.length));
  const rows = findings.map(({ status, topic, detail, remedy }) => {
    const head = `${status.padEnd(4)}  ${topic.padEnd(width)}  `;
    return head + (remedy ? `${detail}\n→ ${remedy}` : detail).replaceAll('\n', `\n${' '.repeat(head.length)}`);
  });
  return rows.join('\n');
}
