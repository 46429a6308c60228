// One synthesis in progress. Its briefs and its submission are kept in the team's journal, so both survive a crash.

import { hashOf, LonghaulError, type Problem } from '../../core/index.js';
import type { Json } from '../../journal/index.js';
import type { Profile } from '../../profile/index.js';
import type { Team, WorkerResult } from '../../workers/index.js';
import { articlesByPmid, type Literature, pubmedSearches } from '../literature/index.js';
import { type CitationChecker, createCitationChecker } from './evidence.js';
import type { StepResult } from './results.js';
import type { Submission } from './schema.js';
import { type Evidence, type Synthesis, synthesisSchema } from './stored.js';
import { problemsWith } from './validate.js';

export const MAX_BRIEFS = 3;

interface SynthesisRunOptions {
  team: Team;
  /** The key of the synthesis agent. */
  key: string;
  dir: string;
  steps: readonly StepResult[];
  literature: Literature;
  reviewer: Profile;
}

export class SynthesisRun {
  readonly #checkCitation: CitationChecker;

  constructor(private readonly options: SynthesisRunOptions) {
    this.#checkCitation = createCitationChecker(options.dir, options.steps);
  }

  /** A brief that was sent before keeps its key, so its reviewer resumes or returns its stored answer. */
  async review(brief: string): Promise<WorkerResult> {
    const { team, key, reviewer } = this.options;
    const digest = hashOf(brief);
    for (let place = 1; place <= MAX_BRIEFS; place++) {
      const name = `${key}/brief-${place}`;
      if ((await team.once(name, () => digest)) === digest)
        return team.run({ key: name, task: brief, profile: reviewer });
    }
    throw new LonghaulError(
      'too_many_briefs',
      `All ${MAX_BRIEFS} briefs have been sent. What they left open is unassessed.`,
    );
  }

  async problemsWith(submission: unknown): Promise<Problem[]> {
    const { steps, literature } = this.options;
    return problemsWith(submission, {
      steps,
      checkCitation: this.#checkCitation,
      articles: articlesByPmid(literature.record),
      searches: pubmedSearches(literature.record).length,
      needsReview: !literature.offline && (await this.#stored('brief-1')) === undefined,
    });
  }

  /** Stores a submission that has passed validation. Only the first accepted submission counts. */
  async accept(submission: Submission): Promise<void> {
    const { team, key, literature } = this.options;
    const { offline, record } = literature;
    const findings: Synthesis['findings'] = [];
    for (const finding of submission.findings) {
      const evidence: Evidence[] = [];
      for (const citation of finding.evidence) {
        const checked = await this.#checkCitation(citation, finding.stepId);
        if ('problem' in checked) throw new LonghaulError('invalid_evidence', checked.problem);
        evidence.push(checked.evidence);
      }
      findings.push({ ...finding, evidence });
    }
    const cited = new Set(findings.flatMap(({ references }) => references.map(({ pmid }) => pmid)));
    const synthesis: Synthesis = {
      format: 1,
      ...submission,
      findings,
      articles: [...articlesByPmid(record).values()].filter(({ pmid }) => cited.has(pmid)),
      literature: { offline, searches: pubmedSearches(record).length, outages: record.outages.length },
    };
    await team.once(`${key}/accepted`, () => synthesis as Json);
  }

  async accepted(): Promise<Synthesis | undefined> {
    return synthesisSchema.optional().parse(await this.#stored('accepted'));
  }

  /**
   * Reads a value of `team.once` without setting it. This works because work that throws leaves nothing in the journal.
   */
  async #stored(name: string): Promise<Json | undefined> {
    const { team, key } = this.options;
    const absent = new Error('Nothing is stored.');
    return team
      .once<Json>(`${key}/${name}`, () => Promise.reject(absent))
      .catch((error: unknown) => (error === absent ? undefined : Promise.reject(error)));
  }
}
