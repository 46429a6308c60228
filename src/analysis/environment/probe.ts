// Asks an interpreter for its version, folders and installed packages, without loading those packages.
import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { promisify } from 'node:util';
import { z } from 'zod';
import type { Interpreter } from './environment.js';

const TIMEOUT_MS = 120_000;
const MAX_ANSWER_BYTES = 64 * 1024 * 1024;
/** A start-up file may print anything, so each line of the answer starts with this mark. */
const MARK = 'longhaul\t';

const PYTHON = `
import json, os, platform, sys
from importlib import metadata
packages, folders = [], [sys.prefix, sys.base_prefix] + [p for p in sys.path if os.path.isabs(p)]
for dist in metadata.distributions():
    try:
        about = dist.metadata
        tops = (dist.read_text('top_level.txt') or '').split() or [
            line.split('/')[0].split(',')[0].split('.')[0] for line in (dist.read_text('RECORD') or '').splitlines()]
        modules = sorted({top for top in tops if top.isidentifier() and top != '__pycache__'})
        if about['Name'] and about['Version']:
            packages.append({'name': about['Name'], 'version': about['Version'], 'modules': modules})
    except Exception:
        pass
print('\\n${MARK}' + json.dumps({
    'executable': sys.executable, 'version': platform.python_version(), 'folders': folders, 'packages': packages}))`;

// renv's libraries hold links into a cache, which the sandbox must show as well.
const R = [
  'say <- function(...) cat(paste0("\\n", paste("longhaul", ..., sep = "\\t")), "\\n", sep = "")',
  'say("version", getRversion())',
  'all <- installed.packages(noCache = TRUE)',
  'places <- file.path(all[, "LibPath"], all[, "Package"])',
  'say("folder", c(R.home(), .libPaths(), places[nzchar(Sys.readlink(places))]))',
  'say("package", all[, "Package"], all[, "Version"])',
].flatMap((line) => ['-e', line]);

const pythonSchema = z.object({
  executable: z.string(),
  version: z.string(),
  folders: z.array(z.string()),
  packages: z.array(z.object({ name: z.string(), version: z.string(), modules: z.array(z.string()) })),
});

type Variables = Record<string, string>;

async function runProbe(program: string, args: string[], env: Variables): Promise<string[]> {
  // The probe runs in / because a file in the data's folder could be imported in place of a standard module.
  const options = { env, cwd: '/', timeout: TIMEOUT_MS, maxBuffer: MAX_ANSWER_BYTES };
  const { stdout } = await promisify(execFile)(program, args, options);
  return stdout.split('\n').flatMap((line) => (line.startsWith(MARK) ? [line.slice(MARK.length)] : []));
}

/** When two packages have the same name, the first on the search path is kept, because that is the one that loads. */
function deduplicate({ folders, packages, ...rest }: Interpreter): Interpreter {
  const first = new Map(packages.toReversed().map((found) => [found.name, found]));
  return { ...rest, folders: [...new Set(folders)].filter(existsSync), packages: [...first.values()] };
}

export async function probePython(program: string, env: Variables): Promise<Interpreter> {
  const [answer = ''] = await runProbe(program, ['-B', '-c', PYTHON], env);
  return deduplicate(pythonSchema.parse(JSON.parse(answer)));
}

export async function probeR(executable: string, env: Variables): Promise<Interpreter> {
  const rows = (await runProbe(executable, ['--default-packages=utils', ...R], env)).map((line) => line.split('\t'));
  const all = (kind: string) => rows.filter(([first]) => first === kind);
  return deduplicate({
    executable,
    version: z.string().parse(all('version')[0]?.[1]),
    folders: all('folder').map(([, path = '']) => path),
    packages: all('package').map(([, name = '', version = '']) => ({ name, version, modules: [name] })),
  });
}
