import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { agent, call } from '../../../test/harness.js';

describe('a check', () => {
  const check = 'test -f done.txt || { echo done.txt is missing; exit 4; }';

  test('sends its failures back until it passes', async () => {
    const { run, provider } = await agent({
      script: ['Finished!', call('write_file', { path: 'done.txt', content: '' }), 'Now it is.'],
    });
    expect(await run({ check })).toMatchObject({
      outcome: 'succeeded',
      checked: true,
      text: 'Now it is.',
      prefixBreaks: [],
    });
    expect(provider.requests[1].messages.at(-1).text).toContain('done.txt is missing\n[exit 4]');
  });

  test('that never passes fails the turn, and without one the result is unchecked', async () => {
    const { run } = await agent({ script: () => 'Finished!' });
    expect(await run({ check })).toMatchObject({
      outcome: 'failed',
      checked: false,
      error: { code: 'not_accepted' },
      rounds: 5,
    });
    expect(await run()).toMatchObject({ outcome: 'succeeded', checked: false });
  });

  test('is fixed when the turn starts', async () => {
    const { run } = await agent({ script: () => 'Finished!' });
    const { conversation } = await run({ check, budget: { maxRounds: 1 } });
    const resume = { conversation, task: undefined, budget: { maxRounds: 50 } };
    await expect(run({ ...resume, check: 'true' })).rejects.toMatchObject({ code: 'check_fixed' });
    expect((await run(resume)).error.code).toBe('not_accepted');
  });

  test('that crashes is no verdict, and is run again on a resume with no new round', async () => {
    let broken = true;
    const checks = {
      polite: ({ text }) => (broken ? Promise.reject(new Error('grader is down')) : text.includes('please')),
    };
    const { run } = await agent({ script: ['Yes please.'], runtime: { checks } });
    const { conversation, error } = await run({ check: { name: 'polite' } });
    expect(error).toEqual({ code: 'check_crashed', message: expect.stringContaining('grader is down') });
    broken = false;
    expect(await run({ conversation, task: undefined })).toMatchObject({ checked: true, rounds: 1 });
  });

  test('that cannot run is refused before any request', async () => {
    const { run } = await agent();
    await expect(run({ check: { name: 'absent' } })).rejects.toMatchObject({ code: 'unknown_check' });
    await expect(run({ check, workspace: undefined })).rejects.toMatchObject({ code: 'no_workspace' });
  });
});

describe('an output schema', () => {
  const schema = z.object({ city: z.string(), people: z.int() });

  test.each([
    ['zod', schema],
    ['JSON Schema', JSON.parse(JSON.stringify(z.toJSONSchema(schema)))],
  ])('in %s sends every problem back, then gives the parsed value', async (_, output) => {
    const { run, provider } = await agent({
      script: ['Oslo.', '{"people": "many"}', 'Here:\n```json\n{"city": "Oslo", "people": 7}\n```'],
    });
    expect((await run({ output, workspace: undefined })).output).toEqual({ city: 'Oslo', people: 7 });
    expect(provider.requests[0].text).toContain('"people"');
    expect(provider.requests[2].messages.at(-1).text).toMatch(/- city: .*\n- people: /);
  });

  test('must be given again, unchanged, on a resume', async () => {
    const { run } = await agent({ script: [{ fail: { status: 401 } }, '3', '4'] });
    const output = z.number().refine((n) => n % 2 === 0);
    const resume = { conversation: (await run({ output })).conversation, task: undefined };
    for (const other of [undefined, z.any()])
      await expect(run({ ...resume, output: other })).rejects.toMatchObject({ code: 'output_fixed' });
    expect((await run({ ...resume, output })).output).toBe(4);
  });

  test('that is never met leaves no output', async () => {
    const { run } = await agent({ script: () => '{}' });
    expect(await run({ output: schema })).toMatchObject({ outcome: 'failed', output: undefined });
  });
});
