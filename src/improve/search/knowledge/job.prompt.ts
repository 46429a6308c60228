import { clip } from '../../../core/index.js';
import type { Trial } from '../types.js';

const SHOWN_CASES = 20;

export function jobTask(failed: readonly (Trial & { task: string })[], project: string, goal?: string): string {
  const cases = failed
    .slice(0, SHOWN_CASES)
    .map(({ task, answer = '', feedback = '' }) =>
      [`Task: ${clip(task, 1500)}`, `Answer: ${clip(answer, 600)}`, `Grader: ${clip(feedback, 600)}`].join('\n'),
    );
  return [
    `This folder is a copy of the knowledge base of the project in ${project}. Another agent searches it by keywords, \
and reads only passages of about 800 characters. Improve it: edit, add or delete text files here. Correct what is wrong, \
fill gaps, and make each passage clear on its own, in the words that someone would search for. Write only what you have \
evidence for. The result is tested on other tasks than any below, so mend causes: a list of answers will not help.`,
    ...(goal ? [`The owner's goal: ${goal}`] : []),
    ...(cases.length ? ['With the base as it is, the agent failed these:', ...cases] : []),
  ].join('\n\n');
}
