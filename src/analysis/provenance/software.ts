// Finds the interpreter and packages that a script ran with. It reads metadata, and runs nothing that an agent named.
import { readdir } from 'node:fs/promises';
import { basename, isAbsolute, join } from 'node:path';
import { byCodeUnit } from '../../core/index.js';
import { realPathOf } from '../../workspace/index.js';
import type { Environment, Language } from '../environment/index.js';
import { readRegular } from './files.js';
import type { Run } from './records.js';

type Software = Pick<Run, 'interpreter' | 'packages'>;
type Package = Run['packages'][number];

const MAX_METADATA_BYTES = 16 * 1024 * 1024;
const PYTHON_MODULE = /^(.*\/(?:site|dist)-packages)\/(?:__pycache__\/)?(\w+)(?:\/.*|\..*)?\.(?:pyc?|so)$/;
const R_PACKAGE = /^(.*\/([\w.]+))\/R\/\2(?:\.rdb)?$/;

const readMetadata = async (...parts: string[]) =>
  String((await readRegular(join(...parts), MAX_METADATA_BYTES)) ?? '');
const header = (text: string, name: string) => new RegExp(`^${name}: *(\\S+)`, 'm').exec(text)?.[1];
const inOrder = (packages: Package[]) =>
  packages.sort((a, b) => byCodeUnit(a.name.toLowerCase(), b.name.toLowerCase()));

function parsePackage(language: Language, metadata: string): Package[] {
  const [name, version] = [header(metadata, language === 'r' ? 'Package' : 'Name'), header(metadata, 'Version')];
  return name && version ? [{ language, name, version }] : [];
}

/** Finds the distributions in a site-packages folder that provide any of `modules`. */
async function distributions(site: string, modules: ReadonlySet<string>): Promise<Package[]> {
  const found: Package[] = [];
  for (const name of await readdir(site).catch(() => [])) {
    if (!/\.(dist|egg)-info$/.test(name)) continue;
    const listing =
      (await readMetadata(site, name, 'top_level.txt')) || (await readMetadata(site, name, 'RECORD')) || name;
    if (!listing.match(/^\w+/gm)?.some((module) => modules.has(module))) continue;
    const metadata = (await readMetadata(site, name, 'METADATA')) || (await readMetadata(site, name, 'PKG-INFO'));
    found.push(...parsePackage('python', metadata || (await readMetadata(site, name))));
  }
  return found;
}

function languageOf(program: string): Language | undefined {
  if (/^python|\.py$/.test(basename(program))) return 'python';
  return /^(R|Rscript)$|\.[Rr]$/.test(basename(program)) ? 'r' : undefined;
}

function interpreterOf(program: string, version: string | undefined): Run['interpreter'] {
  const language = languageOf(program);
  return { name: language ? { python: 'Python', r: 'R' }[language] : basename(program), version };
}

/** Identifies the software from the files that a script's processes opened. */
export async function softwareFromTrace(
  program: string,
  opened: Iterable<string>,
  { python }: Environment,
): Promise<Software> {
  const sites = new Map<string, Set<string>>();
  const rFolders = new Set<string>();
  for (const path of opened) {
    const [, site, module] = PYTHON_MODULE.exec(path) ?? [];
    if (site && module) sites.set(site, (sites.get(site) ?? new Set<string>()).add(module));
    const folder = R_PACKAGE.exec(path)?.[1];
    if (folder) rFolders.add(folder);
  }
  const descriptions = await Promise.all([...rFolders].map((folder) => readMetadata(folder, 'DESCRIPTION')));
  const partOfR = descriptions.filter((text) => header(text, 'Priority') === 'base');
  const packages = descriptions.filter((text) => !partOfR.includes(text)).flatMap((text) => parsePackage('r', text));
  for (const [site, modules] of sites) packages.push(...(await distributions(site, modules)));

  const real = isAbsolute(program) ? realPathOf(program) : program;
  const versions = {
    python: python && realPathOf(python.executable) === real ? python.version : /\d\.\d+$/.exec(real)?.[0],
    r: header(partOfR[0] ?? '', 'Version'),
  };
  const language = languageOf(program);
  return { interpreter: interpreterOf(program, language && versions[language]), packages: inOrder(packages) };
}

/** Without a trace, this assumes the environment's interpreter, and the packages that the script's text loads. */
export async function softwareFromScript(program: string, script: string, environment: Environment): Promise<Software> {
  const language = languageOf(program);
  const found = language && environment[language];
  const loads = /(?:import|from) +(\w+)|(?:library|require|requireNamespace)\(["']?([\w.]+)|\b([\w.]{1,100})::/g;
  const named = new Set([...(await readMetadata(script)).matchAll(loads)].flatMap((match) => match.slice(1)));
  const packages = (found?.packages ?? []).flatMap(({ name, version, modules }) =>
    language && modules.some((module) => named.has(module)) ? [{ language, name, version }] : [],
  );
  return { interpreter: interpreterOf(program, found?.version), packages: inOrder(packages) };
}
