// The flags of `longhaul kb`. Its code is loaded only when it runs.
import type { Command } from 'commander';
import { type Exit, numberLike } from '../../flags.js';

const load = () => import('./action.js');

export function addKbCommands(program: Command, exit: Exit): void {
  const kb = program.command('kb').description("keep the project's knowledge base, which agents search and cite");
  const command = (usage: string, description: string) =>
    kb.command(usage).description(description).option('--json', 'the result as JSON');

  command('add <paths...>', 'add files and folders (Markdown, text, code, HTML), or read them again').action(
    async (paths, flags) => exit(await (await load()).add(paths, flags)),
  );
  command('search <query...>', 'find passages, each with its source, lines and hash')
    .option('--limit <n>', 'how many passages (default 5)', numberLike(/^[1-9]\d{0,2}$/, '10'))
    .action(async (words, flags) => exit(await (await load()).search(words.join(' '), flags)));
  command('status', 'list the sources, and flag those whose files have changed or gone')
    .option('--exit-code', 'exit with 1 if any is stale')
    .action(async (flags) => exit(await (await load()).status(flags)));
  command('remove <paths...>', 'forget the sources at or beneath these paths; their files stay').action(
    async (paths, flags) => exit(await (await load()).remove(paths, flags)),
  );
}
