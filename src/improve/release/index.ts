export { type ActivationRequest, activate, reconcile, restore } from './activate.js';
export { isInPlace } from './files.js';
export { type ProposalRequest, propose } from './propose.js';
export { short } from './records.js';
export { type Dossier, dossier, dossiers, review } from './review.js';
export type * from './types.js';
export { profileSaying } from './verify-changes.js';
