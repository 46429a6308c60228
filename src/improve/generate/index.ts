export {
  type Generated,
  type GenerateEvent,
  type GenerateOptions,
  type GenerateRequest,
  generateCase,
} from './generate.js';
