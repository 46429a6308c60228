// One call of a tool, whether the model or its program made it.
import type { JsonObject } from '../../journal/index.js';

export interface Invocation {
  id: string;
  name: string;
  input: JsonObject;
  /** The call whose program made this one. */
  parent?: string;
  started?: boolean;
}
