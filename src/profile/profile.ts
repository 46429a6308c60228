import type { Json } from '../journal/index.js';
import type { CachePolicy, ReasoningEffort } from '../model/index.js';
import type { McpServer, Skill } from '../tools/index.js';

export type Ruling = 'allow' | 'ask' | 'deny';

/** A shell command that gets JSON on stdin, and objects by exiting with anything but 0. */
export interface Hook {
  command: string;
  /** The tools that it is for, such as `write_file|edit_file` or `github__*`. All of them unless given. */
  tools?: string;
  timeoutMs?: number;
}

/** A string is a path. A snapshot holds only inline resources. */
export type Resource = string | { kind: 'file'; path: string; name?: string } | ({ kind: 'inline' } & Skill);

/** What an agent is, as plain JSON. Budget, key and check belong to a run, not here. */
export interface Profile {
  /** For editors. It is no part of the hash. */
  $schema?: string;
  name?: string;
  description?: string;
  prompt?: {
    /** Replaces the built-in system prompt. */
    systemPrompt?: string;
    /** Follows the system prompt. */
    instructions?: string | string[];
  };
  model?: { default?: string; reasoningEffort?: ReasoningEffort; cache?: CachePolicy; maxOutputTokens?: number };
  /** Grants or withholds tools by name, over the default set. */
  tools?: Record<string, boolean>;
  /** By tool, and within a tool by path, command or host. `*` matches anything, and deny wins. */
  permissions?: Record<string, Ruling | Record<string, Ruling>>;
  mcp?: Record<string, McpServer>;
  hooks?: { beforeTool?: Hook[]; afterTool?: Hook[]; turnEnd?: Omit<Hook, 'tools'>[] };
  /** By the name of the tool that runs each. A string is the path of a profile. */
  subagents?: Record<string, Profile | string>;
  resources?: {
    skills?: Resource[];
    instructions?: Resource[];
    /** `false` goes on, with a warning, without a file that cannot be read. */
    failOnError?: boolean;
  };
  context?: {
    folding?: 'off' | 'superseded' | 'all';
    recentRounds?: number;
    /** The context window, where the model's own is unknown or larger than wanted. */
    windowTokens?: number;
    guides?: boolean;
    taskIndex?: boolean;
  };
  /** Yours to use. It grants nothing, and is never sent to the model. */
  metadata?: Record<string, Json>;
}
