// The output contract: a step is done only with outputs that its saved scripts made.
import { posix } from 'node:path';
import picomatch from 'picomatch';
import { type Entries, hashFiles } from './files.js';
import { type Lineage, traceLineage } from './lineage.js';
import { folderOfStep, readLog } from './records.js';

export interface OutputContract {
  /** Paths or globs, relative to the step's folder or to its output/ or figures/. */
  outputs?: readonly string[];
  /** True for a step that gives a verdict, which may hand in a memo with no script. */
  memo?: boolean;
}

const MAX_PROBLEMS = 20;

function unmetRequirements(
  step: string,
  { producers, memos }: Lineage,
  entries: Entries,
  { outputs = [], memo }: OutputContract,
): string[] {
  const folder = `${folderOfStep(step)}/`;
  const accepted = new Set([...producers.keys(), ...(memo ? memos : [])]);
  const isFilled = (path: string) => Boolean(entries.get(path)?.bytes);
  const problems = outputs.flatMap((declared) => {
    const name = posix.normalize(declared).replace(/\/$/, '');
    const matches = picomatch([name, `${name}/**`], { dot: true });
    const found = [...entries.keys()].filter((path) => {
      const [, place = '', rest = ''] = /^(output|figures)\/(.*)$/s.exec(path.slice(folder.length)) ?? [];
      return place && [path, `${place}/${rest}`, rest].some((form) => form === name || matches(form));
    });
    if (!found.length) return `The plan asks for ${declared}, which is not in output/ or figures/.`;
    if (!found.some(isFilled)) return `The plan asks for ${declared}, which is empty.`;
    const byHand = found.every((path) => memos.includes(path) && !accepted.has(path));
    return byHand ? `The plan asks for ${declared}, which no saved script wrote. Have one write it.` : [];
  });
  if ([...accepted].some(isFilled)) return problems;
  const remedy =
    'Save the analysis in scripts/, have it write its results to output/ or figures/, and run it as a file, such as `python scripts/fit.py` or `Rscript scripts/fit.R`.';
  const or = memo ? ' Or write your verdict to output/memo.md.' : '';
  return [
    `No saved script has produced a result. What you say, or print from a one-liner, does not count. ${remedy}${or}`,
    ...problems,
  ];
}

export async function checkOutputs(
  dir: string,
  step: string,
  contract: OutputContract = {},
): Promise<{ passed: boolean; feedback: string }> {
  const entries = await hashFiles(dir, folderOfStep(step));
  const lineage = traceLineage(step, await readLog(dir, step), entries);
  const problems = [...new Set([...unmetRequirements(step, lineage, entries, contract), ...lineage.problems])];
  const more = problems.length > MAX_PROBLEMS ? [`And ${problems.length - MAX_PROBLEMS} more.`] : [];
  const lines = [...problems.slice(0, MAX_PROBLEMS), ...more].map((problem) => `- ${problem}`);
  return { passed: !problems.length, feedback: lines.join('\n') };
}
