export { judgeOutputs } from './contract.js';
export { entriesIn, readRegular } from './files.js';
export { recordInputs, sealAnalysis, type Verification, verify } from './manifest.js';
export { type Output, readInputs, readStepRecord, type StepRecord } from './records.js';
export { type Rerun, type RerunOptions, rerun } from './rerun.js';
export { clearStep, replacedInputs, sealStep, whyStale } from './step.js';
export { canTrace } from './strace.js';
export { stepWorkspace } from './workspace.js';
