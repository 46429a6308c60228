// Runs `longhaul verify` and `longhaul rerun`, and prints their results.
import { type Rerun, rerun, verify } from '../../../analysis/provenance/index.js';
import { clip, codeOf, plural } from '../../../core/index.js';
import { EXIT } from '../../flags.js';
import { printLines, say } from '../../terminal/output.js';

const SHOWN_LINES = 12;

const RESULT_LABELS: Record<Rerun['outputs'][number]['result'], [label: string, remark?: string]> = {
  same: ['same'],
  dated: ['same', 'but for an embedded date or id'],
  rounded: ['same', 'to nine significant digits'],
  different: ['different'],
  missing: ['missing'],
  memo: ['copied', 'a memo, which no script made'],
};

/** Newlines are escaped, so that a file's name cannot imitate a line of the result. */
const row = (label: string, path: string, remark?: string) =>
  `${label.padEnd(10)}${path.replaceAll('\n', '\\n')}${remark ? ` (${remark})` : ''}`;

export async function verifyCommand(dir: string, { json }: { json?: boolean }): Promise<number> {
  const result = await verify(dir);
  const { files, sealed, differences } = result;
  const verdict = differences.length
    ? `Not verified: ${plural(differences.length, 'difference')} from the record of ${plural(files, 'file')}.`
    : `Verified: ${plural(files, 'file')} as recorded.`;
  const unsealed = sealed
    ? []
    : ['With no manifest, only the data and finished steps were checked. If the analysis was cut short, run it again.'];
  printLines(
    json ? [JSON.stringify(result)] : [...differences.map(({ kind, path }) => row(kind, path)), ...unsealed, verdict],
  );
  return differences.length ? EXIT.failed : EXIT.succeeded;
}

function rerunLines({ outputs, reproduced, folder }: Rerun): string[] {
  const made = outputs.filter(({ result }) => result !== 'memo');
  const same = made.filter(({ result }) => RESULT_LABELS[result][0] === 'same');
  return [
    ...outputs.map(({ path, result, detail }) =>
      row(RESULT_LABELS[result][0], path, detail ?? RESULT_LABELS[result][1]),
    ),
    `${reproduced ? 'Reproduced' : 'Not reproduced'}: ${same.length} of ${plural(made.length, 'output')} came out the same.`,
    ...(folder ? [`The new outputs are in ${folder}`] : []),
  ];
}

export async function rerunCommand(
  dir: string,
  flags: { out?: string; env?: string; refs?: string; sandbox: boolean; json?: boolean },
): Promise<number> {
  const interrupt = new AbortController();
  for (const name of ['SIGINT', 'SIGTERM']) process.once(name, () => interrupt.abort());
  const result = await rerun(dir, {
    out: flags.out,
    environment: flags.env,
    readOnly: flags.refs ? [flags.refs] : [],
    sandbox: flags.sandbox,
    signal: interrupt.signal,
    onCommand: (step, command) => say(`· ${clip(`${step}: ${command}`, 120)}`),
  }).catch((error: unknown) => {
    if (codeOf(error) !== 'interrupted') throw error;
  });
  if (!result) return EXIT.interrupted;
  for (const { step, output } of result.failures)
    say(
      [
        `A command of ${step} failed:`,
        ...output
          .split('\n')
          .slice(-SHOWN_LINES)
          .map((line) => clip(line, 300)),
      ].join('\n  '),
    );
  for (const warning of result.warnings) say(`Note: ${clip(warning, 300)}`);
  printLines(flags.json ? [JSON.stringify(result)] : rerunLines(result));
  return result.reproduced ? EXIT.succeeded : EXIT.failed;
}
