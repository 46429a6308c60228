// A lead, two that lead under it, and four that each add a line to one file and ask a question. The answer is 46.
import { ALL, calls, spawn } from './cast.js';
import { call } from './harness.js';

export const LEAVES = ['leaf a1', 'leaf a2', 'leaf b1', 'leaf b2'];

const told = ({ messages }) => messages.flatMap(({ results }) => results.map(({ text }) => text)).join('\n');
const sumOf = (request) =>
  [...told(request).matchAll(/^total (\d+)$/gm)].reduce((sum, [, total]) => sum + Number(total), 0);

export const ROLES = {
  lead: [
    calls(
      ...['mid a', 'mid b'].map((task) =>
        spawn(task, {
          workspace: 'shared',
          profile: { tools: { spawn_worker: true, await_event: true, answer_question: true } },
        }),
      ),
      ALL,
    ),
    (request) => `total ${sumOf(request)}`,
  ],
  mid(request, { task, round }) {
    const leaf = (n, budget?) =>
      spawn(`leaf ${task.at(-1)}${n}`, { workspace: 'shared', budget, check: `grep -q ${task.at(-1)}${n} log` });
    if (round === 0) return calls(leaf(1), leaf(2, { maxCostUsd: 2 }), ALL);
    const asked = [...request.results.at(-1).text.matchAll(/question (\S+):/g)].map(([, id]) => [
      'answer_question',
      { id, answer: '10' },
    ]);
    return request.results.at(-1).text.includes('No worker is live') ? `total ${sumOf(request)}` : calls(...asked, ALL);
  },
  // It appends blindly, and looks first only when it is told that a command may have run. So a repeat would show.
  leaf(request, { task, round }) {
    const line = `echo '${task}' >> log`;
    if (round === 0) return call('execute_command', { command: line });
    if (request.results[0].text.startsWith('interrupted'))
      return call('execute_command', { command: `grep -q '${task}' log || ${line}` });
    const answer = /^10$/m.exec(told(request));
    return answer
      ? `total ${Number(answer[0]) + Number(task.at(-1))}`
      : call('ask_parent', { question: 'What is the base?' });
  },
};
