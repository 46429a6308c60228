// One call of a tool, whether the model or its program made it.
import type { JsonObject } from '../../journal/index.js';

export interface Invocation {
  id: string;
  name: string;
  input: JsonObject;
  /** The id of the call whose program made this call. */
  parent?: string;
  started?: boolean;
}
