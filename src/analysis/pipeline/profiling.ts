// Profiles the data: first its shape, with no model, and then its meaning, with the profiler agent.
import { join } from 'node:path';
import {
  assessmentSchema,
  type DataProfile,
  describeData,
  INPUTS_PATH,
  readDataProfile,
  writeDataProfile,
} from '../data/index.js';
import { profiler } from './agents.js';
import { profilerBriefing } from './briefing.js';
import { digest } from './record.js';
import { type EarlyEnding, type Session, toEarlyEnding } from './session.js';

/** `inputs` is a hash of all the data. */
export async function profileData(session: Session, inputs: string): Promise<DataProfile | EarlyEnding> {
  const { context, record, team } = session;
  const { dir } = context;
  const stored = record.done.profile === inputs ? await readDataProfile(dir) : undefined;
  if (stored) return stored;

  const shape = await describeData(join(dir, INPUTS_PATH), { signal: team.signal });
  await writeDataProfile(dir, shape);
  const work = { task: profilerBriefing(shape, record.environment ?? ''), profile: profiler(context.tools) };
  const key = `data ${digest(inputs, work).slice(0, 8)}`;
  const result = await session.run({ ...work, key, output: assessmentSchema });
  if (result.resumable) return toEarlyEnding(result);
  if (!result.output)
    session.notify(`The profiler gave no assessment, so the analysis goes on with the files' shapes alone.`);

  const profile = { ...shape, assessment: result.output };
  await writeDataProfile(dir, profile);
  record.done.profile = inputs;
  await session.save();
  return profile;
}
