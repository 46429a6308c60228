// From a profile and axes to variants.
import { basename, extname, resolve } from 'node:path';
import { layered, type Profile, readProfile, type Snapshot, snapshot } from '../../agent/index.js';
import { clip, isRecord, LonghaulError, messageOf } from '../../core/index.js';
import type { Variant } from './types.js';

/** Values by their names, or a list of values that are named after themselves. */
export type Axis = readonly unknown[] | Record<string, unknown>;

const MAX_VARIANTS = 1000;
const FIELDS: Record<string, string | undefined> = {
  prompt: 'prompt.instructions',
  skill: 'resources.skills',
  folding: 'context.folding',
  effort: 'model.reasoningEffort',
};

function labelOf(axis: string, value: unknown, index: number): string {
  if (value === null) return `${axis}=unset`;
  if (typeof value === 'object') return `${axis}=${index + 1}`;
  const text = typeof value === 'string' ? value : JSON.stringify(value);
  if (axis === 'model') return text;
  return `${axis}=${clip(['profile', 'skill'].includes(axis) ? basename(text, extname(text)) : text, 30)}`;
}

function levelsOf(axis: string, values: Axis): [label: string, value: unknown][] {
  if (!Array.isArray(values)) return Object.entries(values).map(([name, value]) => [`${axis}=${name}`, value]);
  const labels = values.map((value, index) => labelOf(axis, value, index));
  const areDistinct = new Set(labels).size === labels.length;
  return labels.map((label, index) => [areDistinct ? label : `${label}#${index + 1}`, values[index]]);
}

/** Relative paths start at `folder`. */
export async function variantsOf(
  { profile, model, matrix = {} }: { profile?: Profile | string; model?: string; matrix?: Record<string, Axis> },
  folder: string,
  onWarning: (warning: string) => void,
): Promise<Variant[]> {
  const warned = ({ profile: read, warnings }: Snapshot) => {
    for (const warning of warnings) onWarning(warning);
    return read;
  };
  const profileOf = async (given: unknown) =>
    warned(
      await (typeof given === 'string' ? readProfile(resolve(folder, given)) : snapshot(given as Profile, folder)),
    );

  async function changeOf(axis: string, value: unknown): Promise<Pick<Variant, 'profile' | 'model'>> {
    if (value === null) return { profile: {} };
    if (axis === 'model' && typeof value === 'string') return { profile: {}, model: value };
    if (axis === 'profile') return { profile: await profileOf(value) };
    const path = (axis === 'prompt' && isRecord(value) ? axis : (FIELDS[axis] ?? axis)).split('.');
    return { profile: await profileOf(path.reduceRight((inner, name) => ({ [name]: inner }), value)) };
  }

  let variants: Variant[] = [{ name: '', profile: await profileOf(profile ?? {}), model }];
  for (const [axis, values] of Object.entries(matrix)) {
    const levels = levelsOf(axis, values);
    if (!levels.length || variants.length * levels.length > MAX_VARIANTS)
      throw new LonghaulError('invalid_suite', `A matrix must have from 1 to ${MAX_VARIANTS} variants.`);
    const changes: Variant[] = [];
    for (const [name, value] of levels) {
      const change = await changeOf(axis, value).catch((error: unknown) => {
        throw new LonghaulError('invalid_suite', `The variant ${name} cannot be made. ${messageOf(error)}`);
      });
      changes.push({ name, ...change });
    }
    variants = variants.flatMap((under) =>
      changes.map((over) => ({
        name: `${under.name} ${over.name}`.trim(),
        profile: layered(under.profile, over.profile),
        model: over.model ?? under.model,
      })),
    );
  }
  return variants.map((variant) => ({ ...variant, name: variant.name || variant.profile.name?.trim() || 'default' }));
}
