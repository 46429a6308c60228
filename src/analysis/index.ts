// The entry point `longhaul/analysis`. Whatever is exported here must be supported for ever.
export { type DataProfile, describeData as describe } from './data/index.js';
export {
  type AnalysisEvent,
  type AnalysisOptions,
  type AnalysisRequest,
  type AnalysisResult,
  type AskOptions,
  type AskRequest,
  analyze,
  ask,
  type Plan,
  type Step,
} from './pipeline/index.js';
export { type Rerun, type RerunOptions, rerun, type Verification, verify } from './provenance/index.js';
