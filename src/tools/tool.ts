import { z } from 'zod';
import { type Clock, clip, functionSchema, LonghaulError, listProblems, parseOrThrow } from '../core/index.js';
import type {
  ConversationEvent,
  DeniedCall,
  Image,
  Json,
  JsonObject,
  Sections,
  ToolSpec,
  View,
} from '../journal/index.js';
import type { Memory, Workspace } from '../workspace/index.js';
import { asJsonObject, jsonSchemaOf, parseArguments } from './arguments.js';
import { typeOfSchema } from './code/declarations.js';
import type { CodeRunner } from './code/runner.js';
import type { Ask, SandboxGate } from './commands/sandbox-gate.js';

/** Only reads run side by side, and only reads are run again after a crash. */
export type Effect = 'read' | 'write' | 'external';

/**
 * @internal What a call acts on: only the agent and its workers, whatever the sandbox lets a command change, the
 * workspace's files directly, or anything beyond those.
 */
export type ToolReach = 'agent' | 'sandbox' | 'workspace' | 'outside';

export interface ToolContext {
  signal: AbortSignal;
  /** The same each time this call is made, and no other call's. Pass it to services that take one. */
  idempotencyKey: string;
  conversation: string;
  namespace: string;
  /** Adds what the call itself cost to the bill and the budget. */
  spend(usd: number): void;
}

/** What the built-in tools need of the agent that runs them. */
export interface CallContext extends ToolContext {
  /** The turn that makes the call. Its type belongs to a higher layer. */
  turn: unknown;
  id: string;
  clock: Clock;
  /** The most text that a result may put in the context. */
  maxChars: number;
  workspace: Workspace | undefined;
  sandboxGate: SandboxGate;
  /** Seconds for which a poll first waits. */
  patienceSecs: number;
  memory: Memory | undefined;
  /** The version of a file that the agent last saw. */
  knownVersion(realPath: string): string | undefined;
  /** The text as the agent would see it, with a mark in place of each secret. */
  scrub: (text: string) => string;
  /** Asks the user, unless a permission has already settled whether this tool may run. */
  ask: Ask;
  /** Asks what a permission for another tool demands, where this call does that tool's work. */
  askByRule: Ask;
  /** Gives the agent's slot to another worker for as long as the call only waits. */
  parked<T>(wait: () => Promise<T>): Promise<T>;
  /** Keeps every other agent of the run, in any process, from writing files meanwhile. */
  oneAtATime<T>(work: () => Promise<T>): Promise<T>;
  fetch: typeof fetch;
  /** Set when a program made the call. It wants the whole result, as a `value` where there is one. */
  forProgram: boolean;
  /** For a tool that runs a program: what that may call, and the way to call it. */
  program(): ProgramApi;
  /** A call of this conversation, as it was before any cut or fold. */
  original(id: string): Promise<{ name: string; input: JsonObject; text: string; image?: Image } | undefined>;
}

export interface ProgramApi {
  tools: readonly Tool[];
  /** Takes the ordinary path. A call that fails gives an output that says so; only the journal can make this reject. */
  callTool(name: string, input: JsonObject, signal: AbortSignal): Promise<ToolOutput>;
  /** The calls that the program has started and how each ended, in words. */
  account(): Promise<string>;
  /** Set where the user has replaced the built-in one. */
  runner: CodeRunner | undefined;
}

export interface ToolOutput {
  text: string;
  /** What a program gets, where that is not `text`. */
  value?: Json;
  /** It never folds. */
  pinned?: boolean;
  isError?: boolean;
  deniedBy?: DeniedCall['by'];
  image?: Image;
  /** What was done to what, and how it ended, for the digest. */
  did?: string;
  /** A tighter bound than the context's. */
  maxChars?: number;
  view?: View;
  file?: { path: string; version: string };
  sections?: Sections;
  /** Journalled in one append with the result. */
  events?: ConversationEvent[];
}

export type Action = () => Promise<ToolOutput>;

/** Tools that are known only once a turn starts. */
export interface Toolset {
  tools: Tool[];
  /** They can be called, through a tool that forwards or from a program, but are not listed in requests. */
  unlisted?: Tool[];
  /** What the turn's context note says of them. */
  sections?: Sections;
  warnings?: string[];
}

/** Made by `defineTool`. */
export interface Tool {
  name: string;
  description: string;
  effect: Effect;
  /** The JSON Schema of its input. */
  inputSchema: JsonObject;
  /** @internal What a call with this input acts on. */
  reach?: (input: JsonObject) => ToolReach;
  /** @internal Its author wants each call approved, so only a permission that names the tool can waive that. */
  needsApproval?: boolean;
  /** @internal The text of the user's function that it runs. Unset for Longhaul's own tools. */
  source?: string;
  /** @internal The input as the call will get it, with its defaults filled in. Throws if it is not valid. */
  inputOf?: (input: JsonObject) => Promise<JsonObject>;
  /** @internal Running the call again picks it up and repeats nothing, so a crash or an interrupt leaves it open. */
  resumable?: boolean;
  /** @internal It ends or pauses the agent, or runs programs, so no program may call it. */
  modelOnly?: boolean;
  /** @internal The TypeScript type of what a program gets. `string` unless given. */
  resultType?: string;
  /** @internal Stands in for `description` in a program's declarations, where that would mislead. */
  apiDescription?: string;
  /** @internal For a tool through which others are called: the call that this one stands for. */
  forward?: (input: JsonObject) => { name: string; input: JsonObject } | undefined;
  /** @internal Checks the arguments and gets any approval. Nothing happens until the action that it returns is run. */
  prepare(input: JsonObject, context: CallContext): Promise<Action>;
}

type Traits = Omit<Tool, keyof ToolSpec | 'prepare' | 'inputOf'>;

interface Described<Input> {
  name: string;
  description: string;
  input: z.ZodType<Input>;
}

type Behaviour<Input> =
  | { run(input: Input, context: CallContext): Promise<ToolOutput> }
  | { prepare(input: Input, context: CallContext): Promise<Action> };

export function builtIn<Input>(definition: Described<Input> & Traits & Behaviour<Input>): Tool {
  const { input: schema, ...rest } = definition;
  let inputSchema: JsonObject | undefined;
  // A default may differ each time it is made, and the input that was approved must be the one that runs.
  const parsed = new WeakMap<JsonObject, Input>();
  async function parse(raw: JsonObject): Promise<Input> {
    const input = parsed.get(raw) ?? (await parseArguments(schema, raw));
    parsed.set(raw, input);
    return input;
  }
  return {
    ...rest,
    get inputSchema() {
      inputSchema ??= jsonSchemaOf(schema);
      return inputSchema;
    },
    inputOf: async (raw) => asJsonObject(await parse(raw)) ?? raw,
    async prepare(raw, context) {
      const input = await parse(raw);
      return 'prepare' in definition ? definition.prepare(input, context) : () => definition.run(input, context);
    },
  };
}

export interface ToolDefinition<Input> extends Described<Input> {
  /** `external` unless given. */
  effect?: Effect;
  needsApproval?: boolean;
  /** What `run` returns. It is checked, and gives `run_code` programs the result's type. */
  output?: z.ZodType;
  /** A string goes to the model as it is, and anything else as JSON. So does the message of what it throws. */
  run(input: Input, context: ToolContext): unknown;
}

async function outputOf(
  returned: unknown,
  { name, output }: { name: string; output?: z.ZodType },
): Promise<ToolOutput> {
  const parsed = await output?.safeParseAsync(returned);
  if (parsed?.error) {
    throw new LonghaulError(
      'invalid_output',
      `${name} ran, but its result does not fit its output schema.\n${listProblems(parsed.error)}`,
    );
  }
  const value = parsed ? parsed.data : returned;
  if (typeof value === 'string') return { text: value };
  const text = JSON.stringify(value) ?? '';
  return { text, value: JSON.parse(text || 'null') as Json };
}

/** A misspelt option is refused, since to ignore `requireApproval` would let the tool run unasked. */
const definitionSchema = z.strictObject({
  name: z.string(),
  description: z.string(),
  input: z.unknown(),
  output: z.unknown().optional(),
  effect: z.enum(['read', 'write', 'external']).optional(),
  needsApproval: z.boolean().optional(),
  run: functionSchema,
});

export function defineTool<Input>(definition: ToolDefinition<Input>): Tool {
  parseOrThrow(definitionSchema, definition, 'invalid_tool', 'The tool');
  const { name, description, input, output, needsApproval, effect = 'external' } = definition;
  if (!/^[A-Za-z_][\w-]{0,63}$/.test(name)) {
    throw new LonghaulError(
      'invalid_tool',
      `"${name}" is not a tool's name. Use up to 64 letters, digits, _ and -, starting with a letter.`,
    );
  }
  if (!(input instanceof z.ZodType) || jsonSchemaOf(input).type !== 'object') {
    throw new LonghaulError('invalid_tool', `The input of ${name} must be a zod 4 object schema.`);
  }
  if (output !== undefined && !(output instanceof z.ZodType))
    throw new LonghaulError('invalid_tool', `The output of ${name} must be a zod 4 schema.`);
  return builtIn({
    name,
    description,
    input,
    effect,
    needsApproval,
    source: definition.run.toString(),
    resultType: output ? typeOfSchema(z.toJSONSchema(output, { unrepresentable: 'any' })) : 'unknown',
    async prepare(parsed, context) {
      if (needsApproval) {
        const question = `Run ${name} with ${JSON.stringify(asJsonObject(parsed) ?? {})}?`;
        await context.ask({ kind: 'tool', question, scope: name });
      }
      const { signal, idempotencyKey, conversation, namespace } = context;
      return async () => {
        const value = await definition.run(parsed, {
          signal,
          idempotencyKey,
          conversation,
          namespace,
          spend: (usd) => context.spend(usd),
        });
        return outputOf(value, definition);
      };
    },
  });
}

export function workspaceOf({ workspace }: CallContext): Workspace {
  if (workspace) return workspace;
  throw new LonghaulError('no_workspace', 'This run has no workspace.');
}

/** A call in a few words: its name and its subject. */
export function describeCall(name: string, input: JsonObject): string {
  const { path, pattern, command, url, key, task } = input;
  const own = name === 'load_skill' ? input.name : name === 'run_code' && input.code;
  const subject = [own, command, pattern, path, url, key, task].find((value) => typeof value === 'string');
  return `${name} ${clip(subject ?? (Object.keys(input).length ? JSON.stringify(input) : ''), 80)}`.trim();
}
