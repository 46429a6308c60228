import { join } from 'node:path';
import { expect, test } from 'vitest';
import { agent, put, scratch } from '../../test/harness.js';
import { hashOfProfile, loadProfile } from './resources.js';

const SKILL = '---\nname: deploy\ndescription: How to deploy.\n---\nSee references/steps.md.\n';
const FILES = {
  'lead.yaml': 'resources: {skills: [deploy], instructions: [style.md]}\nsubagents: {review: team/review.md}\n',
  'style.md': 'Use tabs.\n',
  'deploy/SKILL.md': SKILL,
  'deploy/references/steps.md': 'One step.\n',
  'team/review.md': '---\nresources: {instructions: rules.md}\n---\nReview.\n',
  'team/rules.md': 'Worst first.\n',
};
const lead = (files) => loadProfile(join(scratch(files), 'lead.yaml'));

test('a loaded profile holds every file that it names, each found from the file that names it', async () => {
  expect(await lead(FILES)).toEqual({
    resources: {
      skills: [{ kind: 'inline', name: 'deploy', content: SKILL, files: { 'references/steps.md': 'One step.\n' } }],
      instructions: [{ kind: 'inline', name: 'style.md', content: 'Use tabs.\n' }],
    },
    subagents: {
      review: {
        prompt: { instructions: ['Review.'] },
        resources: { instructions: [{ kind: 'inline', name: 'rules.md', content: 'Worst first.\n' }] },
      },
    },
  });
});

test('the hash follows the content of every file, and not their place, line ends or order of keys', async () => {
  const hash = async (files) => hashOfProfile(await lead(files));
  const clean = await hash(FILES);
  const fromWindows = Object.entries(FILES).map(([name, text]) => [name, `\uFEFF${text.replaceAll('\n', '\r\n')}`]);
  expect(await hash(Object.fromEntries(fromWindows))).toBe(clean);
  const inCode = {
    $schema: 'x',
    subagents: { review: 'team/review.md' },
    resources: { instructions: ['style.md'], skills: ['deploy'] },
  };
  expect(await hashOfProfile(inCode, scratch(FILES))).toBe(clean);
  for (const name of ['style.md', 'deploy/references/steps.md', 'team/rules.md'])
    expect(await hash({ ...FILES, [name]: 'Other.' })).not.toBe(clean);
});

test('a missing resource is an error, or with failOnError off a warning, that names its line', async () => {
  const text = 'resources:\n  instructions:\n    - style.md\n    - gone.md\n';
  const place = /lead\.yaml, line 4, resources\.instructions\.1: Cannot use \/.*gone\.md: it does not exist/;
  await expect(lead({ ...FILES, 'lead.yaml': text })).rejects.toThrow(place);
  const warnings = [];
  const folder = scratch({ ...FILES, 'lead.yaml': `${text}  failOnError: false\n` });
  const profile = await loadProfile(join(folder, 'lead.yaml'), { onWarning: (warning) => warnings.push(warning) });
  expect([profile.resources.instructions.length, warnings]).toEqual([1, [expect.stringMatching(place)]]);
});

test('subagents may not form a cycle, nest without end or multiply', async () => {
  const cycle = { 'lead.yaml': 'subagents: {b: b.yaml}', 'b.yaml': 'name: b\nsubagents: {a: lead.yaml}' };
  await expect(lead(cycle)).rejects.toThrow(
    /b\.yaml, line 2, subagents\.a: .*cycle: .*lead\.yaml → .*b\.yaml → .*lead/,
  );
  const nested = (depth) => (depth ? { subagents: { a: nested(depth - 1) } } : {});
  await expect(hashOfProfile(nested(4))).resolves.toHaveLength(64);
  await expect(hashOfProfile(nested(5))).rejects.toThrow(/may nest 4 deep/);
  const many = (path) =>
    JSON.stringify({ subagents: Object.fromEntries(Array.from({ length: 16 }, (_, n) => [`a${n}`, path])) });
  await expect(lead({ 'lead.yaml': many('b.json'), 'b.json': many({}) })).rejects.toThrow(/200 subagents/);
  const itself = { subagents: {} };
  itself.subagents.a = itself;
  await expect(hashOfProfile(itself)).rejects.toThrow(/holds itself/);
});

test('a conversation keeps the instructions that it started with, after the defaults', async () => {
  const { run, root, provider } = await agent({
    script: ['One.', 'Two.'],
    files: { 'style.md': 'Use tabs.' },
    runtime: { defaults: { prompt: { instructions: 'Be kind.' } } },
  });
  const { conversation } = await run({ profile: { resources: { instructions: ['style.md'] } } });
  put(root, { 'style.md': 'Use spaces.' });
  expect((await run({ conversation })).prefixBreaks).toEqual([]);
  expect(provider.requests[1].system).toMatch(/Be kind\.\n\nUse tabs\.$/);
});
