// Builds a step's check and the observer of its commands from plain JSON, so that any process can run the step.

import type { CheckFunction } from '../../agent/index.js';
import type { Env } from '../../core/index.js';
import { runCheck } from '../../tools/index.js';
import type { Environment } from '../environment/index.js';
import { checkOutputs, stepWorkspace } from '../provenance/index.js';
import { isVerdict, type Step } from './plan.js';
import type { AnalysisOptions } from './request.js';

export const STEP_CHECK = 'analysis_step';
export const STEP_FACTORY = 'analysis-step';

/** This config must stay plain JSON, because it is sent to worker processes. */
export interface StepConfig {
  dir: string;
  step: Step;
  environment: Environment;
  refs: string | undefined;
  sandbox: boolean | undefined;
  offline: boolean;
  urls: AnalysisOptions['urls'];
  embeddingModel: string | undefined;
}

export async function prepareStep({ dir, step, environment, refs, sandbox }: StepConfig, env: Env) {
  const { id, outputs, check } = step;
  const workspace = await stepWorkspace({ dir, step: id, environment, env, sandbox, readOnly: refs ? [refs] : [] });
  const contract: CheckFunction = async ({ text, signal }) => {
    let verdict = await checkOutputs(dir, id, { outputs, memo: isVerdict(step) });
    if (verdict.passed && check) verdict = await runCheck(workspace, check, { env, signal });
    return verdict.passed && !text.trim() ? { passed: false, feedback: "End with the step's summary." } : verdict;
  };
  return { extensions: workspace.extensions, contract };
}
