export { findPmids, uncheckedNumbers } from './mentions.js';
export type { Results } from './results.js';
export { type Evidence, readSynthesis, SYNTHESIS_FILE, type Synthesis } from './stored.js';
export { createSynthesizer, type Synthesizer } from './synthesizer.js';
