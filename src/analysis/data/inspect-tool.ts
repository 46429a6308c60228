import { z } from 'zod';
import { clip, LonghaulError, nearest } from '../../core/index.js';
import { builtIn, type Tool } from '../../tools/index.js';
import { type DataProfile, type FileProfile, readDataProfile } from './profile.js';
import { assessmentLines, columnLine, describeShape, descriptionOf, paginate, warningsAndNotes } from './render.js';
import { titleOf } from './wording.js';

function findFiles({ files }: DataProfile, path: string): FileProfile[] {
  const named = (wanted: string) => files.filter((file) => file.path === wanted || titleOf(file) === wanted);
  const found = [named(path), named(path.replace(/^(?:.*?\/)?inputs\//, ''))].find(({ length }) => length);
  if (found) return found;
  const hint = nearest(path, files.map(titleOf));
  throw new LonghaulError('not_found', `The profile has no file ${path}.${hint ? ` The nearest is ${hint}.` : ''}`);
}

function profileLines(profile: DataProfile, path: string | undefined, column = ''): string[] {
  const isWanted = ({ name }: { name: string }) => name.toLowerCase().includes(column.toLowerCase());
  const entry = (file: FileProfile) => {
    const columns = path || column ? file.columns.filter(isWanted).map(columnLine) : [];
    if (column && !columns.length) return [];
    const about = column ? [] : [descriptionOf(file, profile) ?? [], warningsAndNotes(file)].flat();
    return [
      `${clip(titleOf(file), 1000)}: ${describeShape(file)}`,
      ...[...about, ...columns].map((line) => `  ${line}`),
    ];
  };
  const head = path || column ? [] : assessmentLines(profile.assessment);
  return [...head, ...(path ? findFiles(profile, path) : profile.files).flatMap(entry)];
}

/** `source` is an analysis's folder, whose profile is read at each call, or a function that returns the profile. */
export const inspectDataProfileTool = (source: string | (() => DataProfile)): Tool =>
  builtIn({
    name: 'inspect_data_profile',
    description: "The input data's profile: its design, files and warnings, or with a path that file's columns.",
    effect: 'read',
    input: z.strictObject({
      path: z.string().optional(),
      column: z.string().optional().describe('Only columns whose name has this'),
      offset: z.int().min(1).optional().describe('First line'),
    }),
    async run({ path, column, offset }, { maxChars }) {
      const profile = typeof source === 'string' ? await readDataProfile(source) : source();
      if (!profile) throw new LonghaulError('not_found', 'The data has not been profiled yet.');
      const text = paginate(profileLines(profile, path, column), offset, maxChars) || 'Nothing in the profile matches.';
      return { text, did: `read the profile of ${path ?? 'the data'}` };
    },
  });
