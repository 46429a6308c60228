// What a release stored must open whole in every later one. Each .sql file under formats/ is a dump of such a journal.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { withTeam } from '../src/team/index.js';
import { ALL, calls, casting } from './cast.js';
import { agent, call, collect } from './harness.js';

/** `restore` takes a dump and a scratch folder, and gives the path or URL of a journal made from it. */
export function formatTests(folder, restore) {
  describe.each(readdirSync(folder).filter((name) => name.endsWith('.sql')))('the journal in %s', (dump) => {
    async function opened(script) {
      const place = await agent({ script });
      const journal = await restore(readFileSync(join(folder, dump), 'utf8'), place.base);
      return { ...place, runtime: place.open({ journal }) };
    }

    test('opens whole, and its conversation goes on', async () => {
      const { runtime, provider, results } = await opened([call('recall', { id: 'c5' }), 'Still here.']);
      const events = await collect(runtime.events('old'));
      expect(events.flatMap((event) => (event.type === 'turn_started' ? event.task : []))).toEqual([
        'Count the stock.',
        'And again.',
      ]);
      const profile = { tools: { recall: true, note: true }, context: { windowTokens: 4000 } };
      expect(await runtime.run({ key: 'stock', task: 'Count the stock.', profile })).toMatchObject({
        text: 'There are 400.',
        rounds: 4,
      });

      expect(await runtime.run({ conversation: 'old' })).toMatchObject({ outcome: 'succeeded', text: 'Still here.' });
      expect(provider.requests[0].text).toMatch(/THE SUMMARY[\s\S]*Goal: Count\.[\s\S]*And again\./);
      expect(results()[0].text).toContain('item 1\nitem 2\n');
    });

    test('holds a team whose fork and lead both wait on a question, and go on once it is answered', async () => {
      const echo = ({ results }) => results.at(-1).text;
      const answer = (request) => calls(['answer_question', { id: 'twin', answer: echo(request) }], ALL);
      const twin = (request) => `${echo(request)}, knowing that ${/job is done/.exec(request.text)?.[0]}`;
      const { runtime } = await opened(casting({ lead: [null, null, null, answer, echo], twin }));
      const [question] = (await runtime.conversation('team')).approvals;
      await runtime.answer('team', question.id, { approved: true, answer: '8080' });
      expect((await runtime.run({ conversation: 'team' })).text).toContain('8080, knowing that job is done');
    });

    test('holds a team that code led, which runs again at no cost', async () => {
      const { runtime } = await opened([]);
      const again = async (team) => [
        (await team.run({ key: 'a', task: 'part' })).text,
        await team.once('draw', () => 8),
      ];
      expect(await withTeam(runtime, { key: 'parts' }, again)).toEqual(['part is done.', 7]);
    });
  });
}
