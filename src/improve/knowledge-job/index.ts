export { knowledgeJob } from './job.js';
export { knowledgeSurface } from './surface.js';
