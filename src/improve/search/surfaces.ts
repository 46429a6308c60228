// The surfaces that are parts of a profile.
import { stat } from 'node:fs/promises';
import { join } from 'node:path';
import { z } from 'zod';
import { LonghaulError, messageOf } from '../../core/index.js';
import type { Profile } from '../../profile/index.js';
import { parseSkillName } from '../../tools/index.js';
import { isInside } from '../../workspace/index.js';
import type { Subject } from '../eval/index.js';
import { asRead, readLiveFile, refusal, refuse } from './live-file.js';
import { type LiveProfile } from './live-profile.js';
import type { OpenSurface, Realized } from './types.js';
import { requireNoWider } from './widening.js';

type Part = Pick<OpenSurface, 'current'> & {
  realize(candidate: string, trusted: boolean): Promise<{ profile: Profile } & Pick<Realized, 'changes'>>;
};

/** Replaces one section of the profile. The new section is parsed back from the text that would go live. */
async function withSection<Name extends 'prompt' | 'tools'>(live: LiveProfile, name: Name, section: Profile[Name]) {
  const { text, written } = await live.rewriteAs({ ...live.written, [name]: section });
  const { [name]: _, ...rest } = live.snapshot;
  return { profile: { ...rest, ...(written[name] && { [name]: written[name] }) }, changes: live.changesTo(text) };
}

function promptPart(live: LiveProfile, name: 'systemPrompt' | 'instructions'): Part {
  const { prompt } = live.written;
  return {
    current: [prompt?.[name] ?? []].flat().join('\n\n'),
    realize: (candidate) => withSection(live, 'prompt', { ...prompt, [name]: candidate.trim() }),
  };
}

const toolsPart = (live: LiveProfile): Part => ({
  current: JSON.stringify(live.written.tools ?? {}, null, 2),
  async realize(candidate, trusted) {
    const { parse } = await import('yaml');
    const tools = await Promise.resolve()
      .then(() => z.record(z.string(), z.boolean()).parse(parse(candidate, { logLevel: 'error' })))
      .catch(() => {
        throw refusal('It must map the names of tools to true or false, in JSON or YAML.');
      });
    if (!trusted) requireNoWider(live.written, { ...live.written, tools });
    return withSection(live, 'tools', tools);
  },
});

const wholeProfile = (live: LiveProfile): Part => ({
  current: live.text,
  async realize(candidate, trusted) {
    const written = await live.parse(candidate);
    if (!trusted) requireNoWider(live.written, written);
    const { profile } = await live.read(written).catch((error: unknown) => {
      throw refusal(messageOf(error));
    });
    return { profile, changes: live.changesTo(candidate) };
  },
});

/** Returns the resources that can be read, in the order in which the snapshot has them. */
async function readResources(live: LiveProfile, kind: 'skills' | 'instructions') {
  const found = [];
  for (const [index, written] of (live.written.resources?.[kind] ?? []).entries()) {
    const { profile, sources } = await live.read({ resources: { [kind]: [written], failOnError: false } });
    const [resource] = profile.resources?.[kind] ?? [];
    if (typeof resource === 'object' && resource.kind === 'inline')
      found.push({ index, resource, source: sources.resources[0] });
  }
  return found;
}

async function resourcePart(live: LiveProfile, kind: 'skills' | 'instructions', name?: string): Promise<Part> {
  const all = await readResources(live, kind);
  const at = name === undefined && all.length === 1 ? 0 : all.findIndex(({ resource }) => resource.name === name);
  const chosen = all[at];
  if (!chosen) {
    const choices = all.map(({ resource }) => `${kind === 'skills' ? 'skill' : kind}:${resource.name}`).join(', ');
    const remedy = choices ? `Choose from ${choices}.` : `List it in the profile, under resources.${kind}.`;
    throw new LonghaulError(
      'invalid_surface',
      `Which of the profile's ${kind} is meant${name ? ` by "${name}"` : ''}? ${remedy}`,
    );
  }
  const { index, resource, source } = chosen;
  const path = source && ((await stat(source)).isDirectory() ? join(source, 'SKILL.md') : source);
  if (path && live.files.filter((each) => isInside(each, path)).length > 1)
    throw new LonghaulError(
      'invalid_surface',
      `The profile uses ${path} twice, so it is not one surface. Give each use a copy.`,
    );
  const file = path ? await readLiveFile(path) : undefined;
  const replaced = (profile: Profile, place: number, content: string): Profile => ({
    ...profile,
    resources: { ...profile.resources, [kind]: profile.resources?.[kind]?.with(place, { ...resource, content }) },
  });
  const nameIn = (content: string) => parseSkillName(path ?? '/skill/SKILL.md', content).catch(refuse);
  const ownName = kind === 'skills' ? await nameIn(resource.content).catch(() => undefined) : undefined;
  return {
    current: resource.content,
    async realize(content) {
      if (ownName !== undefined && (await nameIn(content)) !== ownName)
        throw refusal(`The skill must keep the name ${ownName}.`);
      const changes = file
        ? [file.changeTo(content)]
        : live.changesTo((await live.rewriteAs(replaced(live.written, index, content))).text);
      return { profile: replaced(live.snapshot, at, content), changes };
    },
  };
}

function openPart(surface: string, live: LiveProfile): Part | Promise<Part> {
  const { prompt, resources } = live.snapshot;
  const [, kind, name] = /^(skill|instructions)(?::(.+))?$/.exec(surface) ?? [];
  if (surface === 'prompt')
    return promptPart(live, prompt?.systemPrompt === undefined ? 'instructions' : 'systemPrompt');
  if (surface === 'instructions' && !resources?.instructions?.length) return promptPart(live, 'instructions');
  if (kind) return resourcePart(live, kind === 'skill' ? 'skills' : 'instructions', name);
  if (surface === 'tools') return toolsPart(live);
  if (surface === 'profile') return wholeProfile(live);
  throw new LonghaulError(
    'invalid_surface',
    `There is no surface "${surface}". Choose prompt, skill:NAME, instructions, tools, profile, code or knowledge.`,
  );
}

/** This is the limit on the size of any profile or resource file. */
const MAX_BYTES = 1024 * 1024;

export async function profileSurface(
  name: OpenSurface['name'],
  live: LiveProfile,
  baseline: Subject,
): Promise<OpenSurface> {
  const part = await openPart(name, live);
  return {
    name,
    baseline,
    current: part.current,
    async realize(candidate, trusted) {
      if (!candidate.trim() || candidate.includes('\0')) throw refusal('It is blank, or is not text.');
      if (Buffer.byteLength(candidate) > MAX_BYTES) throw refusal('It is larger than 1 MB.');
      const { profile, changes } = await part.realize(asRead(candidate), trusted);
      // If the candidate changes the profile's model, the baseline's `model` must not override that change.
      const model =
        profile.model?.default === baseline.profile.model?.default ? baseline.model : profile.model?.default;
      return { subject: { ...baseline, profile, model }, changes };
    },
  };
}
