// Runs the example of each guide as its page gives it, in the real sandbox. Only the model is scripted.
import { chmodSync, existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { expect, test } from 'vitest';
import { concluding, laboratory, running, step } from './analysis.js';
import { ALL, calls, casting, spawn } from './cast.js';
import { BIN, launch } from './command.js';
import { samplesOf } from './docs.js';
import { call, OPUS, put, world } from './harness.js';

const guideTo = (part) => `docs/${part}/README.md`;

/** Runs the guide's shell samples in the project, and returns their stdout. Every command must succeed. */
async function followGuide(part, { base, root, env, provider }) {
  const bin = join(base, 'bin');
  put(bin, { longhaul: `#!/bin/sh\nexec '${process.execPath}' '${BIN}' "$@"\n` });
  chmodSync(join(bin, 'longhaul'), 0o755);
  const { code, stdout, stderr } = await launch(['sh', '-ec', samplesOf(guideTo(part), 'sh').join('\n')], {
    cwd: root,
    env: { ...env, LONGHAUL_MODEL: OPUS, PATH: `${bin}${delimiter}${env.PATH}` },
  }).ended;
  expect(code, stderr).toBe(0);
  expect(provider.refusals).toEqual([]);
  return stdout;
}

test("the guide to teams merges a worker's change, and passes the check", async () => {
  const place = await world({
    script: casting({
      'port every module': [
        calls(spawn('port a.js', { workspace: 'isolated' }), ALL),
        call('apply_patch', { id: 'port a.js' }),
        'All modules are ported.',
      ],
      'port a.js': [call('execute_command', { command: 'echo "logger.info(1);" > src/a.js' })],
    }),
    files: { 'package.json': '{"scripts": {"test": "grep -q logger src/a.js"}}', 'src/a.js': 'console.log(1);\n' },
  });
  const printed = await followGuide('teams', place);

  expect(place.read('src/a.js')).toBe('logger.info(1);\n');
  expect(printed).toContain('All modules are ported.');
  expect(printed).toContain('port a.js');
});

const GROUP_MEANS = `NR > 1 { sum[$1] += $2; count[$1]++ }
END { print "group,mean"; for (group in sum) print group "," sum[group] / count[group] }
`;

test('the guide to analysis ends in a report whose outputs verify and reproduce', async () => {
  const evidence = [{ path: 'steps/means/output/means.csv', row: 'treated', column: 'mean', value: 26 }];
  const script = `awk -F, '${GROUP_MEANS}' ../../data/inputs/mice.csv > output/means.csv`;
  const place = await laboratory(
    {
      planner: [call('submit_plan', { steps: [step('means')] })],
      means: [running('sh', 'scripts/means.sh', script)],
      synthesis: [concluding([{ stepId: 'means', title: 'Treated mice are heavier', description: 'Yes.', evidence }])],
    },
    { files: {} },
  );
  const printed = await followGuide('analysis', place);

  expect(printed).toContain('mice.csv: csv, 4 rows');
  expect(printed).toContain('THE CONCLUSIONS');
  expect(place.read('results/report.html')).toContain('Treated mice are heavier');
});

test('the guide to evaluation compares two prompts, and pays nothing the second time', async () => {
  const [suite] = samplesOf(guideTo('evaluation'), 'yaml');
  const script = ({ system, messages }) => {
    const [, first, second] = /(\d\d)\/(\d\d)\/2031/.exec(messages[0].text);
    return system.includes('day first') ? `2031-${second}-${first}` : `2031-${first}-${second}`;
  };
  const place = await world({ script, files: { 'dates.yaml': suite } });
  const printed = await followGuide('evaluation', place);

  expect(printed).toMatch(/prompt=european +100%.*\nprompt=plain +0%/);
  expect(printed).toContain('undecided');
  expect(existsSync(join(place.root, 'board.html'))).toBe(true);
  await followGuide('evaluation', place);
  expect(place.provider.requests).toHaveLength(4);
});

test('the guide to operating lists a run, shows it and writes its cost page', async () => {
  const place = await world({
    script: [call('read_file', { path: 'README.md' }), 'It is a shop.'],
    files: { 'README.md': 'A shop.\n' },
  });
  const printed = await followGuide('operating', place);

  expect(printed).toMatch(/Done .*summarise README\.md/);
  expect(printed).toContain('read_file');
  expect(place.read('bill.html')).toContain('It is a shop.');
});
