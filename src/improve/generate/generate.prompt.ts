import type { Target } from './target.js';

export function describeLocation({ kind, label, folder }: Target): string {
  const use = kind === 'pypi' ? ` Run Python with PYTHONPATH=${folder}.` : '';
  return `${label} is in ${folder}/. Changes to that folder are discarded, and there is no network.${use}`;
}

export const authorTask = (target: Target, about?: string): string =>
  `Write a test case for coding agents about ${target.label}. ${describeLocation(target)}${about ? `\nIts subject: ${about}` : ''}

Study the source, and find behaviour of this very version that cannot be guessed or recalled. Set a small, realistic \
task that needs it: code that uses the target. An agent who can read and run the target must be able to solve it, so \
the task names the files to write and all that the grader expects of them, but does not give the behaviour away.

Try your case here, then hand in the texts, with files as {path: text}:
- task: what the agent is told
- files: what it starts with, besides the target
- grader: a shell command that runs the agent's code and prints its results; in prints, the last lines that it must \
print; and the files that it needs, which the agent never sees
- solution: the files that solve the task

Only what you hand in is kept. It is accepted if, in fresh workspaces, the solution passes, the starting files fail, \
code that exits at once with 0 fails, the solution fails once the target's files are emptied, and a model without tools fails.`;

export const objectionTask = (objection: string): string =>
  `The case was not accepted. ${objection}\n\nMend it or write another, and hand in the whole case again.`;

export function guessTask(task: string, files: Record<string, string>): string {
  const shown = Object.entries(files).map(([path, text]) => `<file path="${path}">\n${text}\n</file>`);
  const how =
    'You cannot read or run anything else. From what you know, give your best attempt: the whole text of every file ' +
    'that you would write or change, as {path: text}. They will be written for you, and tested.';
  return [task, ...shown, how].join('\n\n');
}
