// The flags of `longhaul analyze` and `longhaul ask`, once they are parsed.
import type { AgentFlags } from '../../flags.js';

export interface AskFlags extends AgentFlags {
  env?: string;
  report?: string;
  json?: boolean;
}

export interface AnalyzeFlags extends AskFlags {
  out?: string;
  plan?: string;
  refs?: string;
  offline?: boolean;
}
