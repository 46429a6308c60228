import { expect, test } from 'vitest';
import { createProgram } from '../../src/cli/program.js';

/** The help of a command and of all beneath it, hidden ones included. */
function helpsOf(command, path) {
  let help = `$ ${path} --help\n`;
  command.configureOutput({ writeOut: (text) => (help += text), getOutHelpWidth: () => 80 }).outputHelp();
  return [help, ...command.commands.flatMap((below) => helpsOf(below, `${path} ${below.name()}`))];
}

test('every --help is that of the snapshot (npm run snapshots)', async () => {
  const program = createProgram(() => {});
  await expect(helpsOf(program, 'longhaul').join('\n')).toMatchFileSnapshot('help.txt');
});
