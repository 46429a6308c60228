// Lists the packages of an environment, and builds the commands that install the missing ones.
import { z } from 'zod';
import { byCodeUnit, shellQuote } from '../../core/index.js';
import { defineTool, type Tool } from '../../tools/index.js';
import type { Environment, Language, Package } from './environment.js';

const MAX_LISTED = 60;
const TITLES = { python: 'Python', r: 'R' };
const LANGUAGES = ['python', 'r'] as const;

/** Names must match this pattern, because they go into a command that the user may paste into a shell. */
const PACKAGE_NAME = /^[A-Za-z][\w.-]{0,99}$/;

/** Maps a module's name to the package to install, where the two differ. */
const DISTRIBUTIONS = new Map(
  Object.entries({
    sklearn: 'scikit-learn',
    skimage: 'scikit-image',
    Bio: 'biopython',
    PIL: 'pillow',
    yaml: 'pyyaml',
    umap: 'umap-learn',
    sksurv: 'scikit-survival',
    cv2: 'opencv-python',
  }),
);

const normalizeName = (name: string) => name.toLowerCase().replace(/[-_.]+/g, '-');
const normalizedNames = ({ name, modules }: Package) => [name, ...modules].map(normalizeName);

export function versionOf(environment: Environment, language: Language, name: string): string | undefined {
  const packages = environment[language]?.packages ?? [];
  const wanted = normalizeName(name);
  const found = packages.find((one) => normalizeName(one.name) === wanted);
  return (found ?? packages.find((one) => normalizedNames(one).includes(wanted)))?.version;
}

function pythonCommand({ kind, root, python }: Environment, names: string[]): string {
  const list = names.map((name) => DISTRIBUTIONS.get(name) ?? name).join(' ');
  if (kind === 'conda' && root)
    return `conda install -p ${shellQuote(root)} -c conda-forge -c bioconda ${list.toLowerCase()}`;
  const program = shellQuote(python?.executable ?? 'python3');
  // uv makes environments that have no pip.
  const lacksPip = kind === 'venv' && !python?.packages.some(({ name }) => name === 'pip');
  return lacksPip ? `uv pip install --python ${program} ${list}` : `${program} -m pip install ${list}`;
}

/** BiocManager installs from CRAN too, so nobody has to know which archive has a package. */
function rCommand(environment: Environment, names: string[]): string {
  const { kind, root, r } = environment;
  const list = `c(${names.map((name) => `"${name}"`).join(', ')})`;
  const manager = versionOf(environment, 'r', 'BiocManager')
    ? ''
    : 'install.packages("BiocManager", repos = "https://cloud.r-project.org"); ';
  const where = kind === 'renv' && root ? `cd ${shellQuote(root)} && ` : '';
  return `${where}${shellQuote(r?.executable ?? 'Rscript')} -e '${manager}BiocManager::install(${list})'`;
}

/**
 * A package with no stated language counts as installed if Python or R has it. If it is missing, a capital or a dot in
 * its name suggests R.
 */
export function installCommands(
  environment: Environment,
  wanted: readonly { name: string; language?: Language }[],
): string[] {
  const guess = (name: string): Language =>
    environment.r && (!environment.python || /[A-Z.]/.test(name)) ? 'r' : 'python';
  const missing = wanted.filter(
    ({ name, language }) =>
      PACKAGE_NAME.test(name) && !(language ? [language] : LANGUAGES).some((one) => versionOf(environment, one, name)),
  );
  return LANGUAGES.flatMap((one) => {
    const names = new Set(
      missing.filter(({ name, language }) => (language ?? guess(name)) === one).map(({ name }) => name),
    );
    return names.size ? [(one === 'r' ? rCommand : pythonCommand)(environment, [...names])] : [];
  });
}

function listing(environment: Environment, language: Language, words: string[]): string {
  const found = environment[language];
  if (!found) return `${TITLES[language]} is not installed.`;
  const fits = (one: Package, word: string) => normalizedNames(one).some((name) => name.includes(normalizeName(word)));
  const isExact = (one: Package) => Number(words.some((word) => normalizedNames(one).includes(normalizeName(word))));
  const matches = found.packages
    .filter((one) => !words.length || words.some((word) => fits(one, word)))
    .sort((a, b) => isExact(b) - isExact(a) || byCodeUnit(normalizeName(a.name), normalizeName(b.name)));
  const absent = words.filter((word) => !matches.some((one) => fits(one, word)));
  const shown = matches.slice(0, MAX_LISTED).map(({ name, version }) => `${name} ${version}`);
  return [
    `${TITLES[language]} ${found.version}: ${shown.join(', ') || 'no package matches'}.`,
    matches.length > MAX_LISTED && `${matches.length - MAX_LISTED} more; narrow by name.`,
    shown.length > 0 && absent.length > 0 && `None matches ${absent.join(', ')}.`,
  ]
    .filter(Boolean)
    .join(' ');
}

export const packagesTool = (environment: Environment): Tool =>
  defineTool({
    name: 'list_available_packages',
    description: 'List installed Python and R packages with their versions. No others can be installed.',
    effect: 'read',
    input: z.strictObject({
      name: z.string().max(1000).optional().describe('Names or parts of names, separated by spaces'),
      language: z.enum(LANGUAGES).optional(),
    }),
    run: ({ name = '', language }) =>
      (language ? [language] : LANGUAGES)
        .map((one) => listing(environment, one, name.split(/[\s,]+/).filter(Boolean)))
        .join('\n'),
  });
