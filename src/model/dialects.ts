// The one place where the neutral settings become each vendor's cache marks, keys and reasoning options.
import type { JSONObject, SharedV3ProviderOptions } from '@ai-sdk/provider';
import { hashOf } from '../core/index.js';
import type { ModelRequest, ModelSettings, ReasoningEffort } from './model.js';

export interface Dialect {
  options(request: ModelRequest): SharedV3ProviderOptions;
  /** The cache mark, which is put on each block that should end a cache entry. */
  mark?: SharedV3ProviderOptions;
  /** Whether the request's last block needs the mark too. */
  marksEnd?: boolean;
  /** The options that turn a request into a renewal of its cache entry. */
  renewal?: { maxOutputTokens?: number; options?: SharedV3ProviderOptions };
  cacheLifetimeMs?: number;
  /** Usual cache prices as multiples of the input price, for a model whose own are unknown. */
  cacheRead: number;
  cacheWrite: number;
  /** Whether `cacheWrite` is for an entry with the longer lifetime, which price lists do not give. */
  longWrites?: boolean;
  maxOutputTokens: number;
  /** Whether reasoning is signed over all that precedes it, so that any rebase must strip it. */
  bindsReasoning?: boolean;
  /** Chat completions take images only from the user, and would read one in a result as base64 text. */
  imagesFollowResults?: boolean;
  /** Responses rewrites a tool's schema, making every argument required, unless told that it is not strict. */
  looseTools?: boolean;
  /** Claude refuses a call id with other than letters, digits, `_` and `-`, which another model may have left. */
  plainCallIds?: boolean;
}

const MINUTE = 60_000;
const DEFAULT_OUTPUT_TOKENS = 32_000;
const THINKING_BUDGET = { low: 2048, medium: 8192, high: 16_384, xhigh: 24_576, max: 24_576 };

/** 5.5 for `claude-opus-5-5`, 3.7 for `claude-3-7-sonnet`, 0 for a model of another family. */
function parseVersion(id: string, family: RegExp): number {
  const [, major, minor] = new RegExp(`${family.source}(\\d+)(?:[-.](\\d)(?!\\d))?`).exec(id) ?? [];
  return Number(`${major ?? 0}.${minor ?? 0}`);
}
const claudeVersion = (id: string) => parseVersion(id, /claude-(?:[a-z]+-)?/);

const atMostHigh = (effort: ReasoningEffort) => (effort === 'xhigh' || effort === 'max' ? 'high' : effort);

/** Returns the settings that apply to Claude on every host. */
function claude(id: string, { cache, reasoningEffort }: ModelSettings) {
  const version = claudeVersion(id);
  let thinking: { type: 'disabled' | 'adaptive' | 'enabled'; budgetTokens?: number } | undefined;
  if (version < 3.7) thinking = undefined;
  else if (reasoningEffort === 'off') thinking = { type: 'disabled' };
  else if (version >= 4.6) thinking = { type: 'adaptive' };
  else thinking = { type: 'enabled', budgetTokens: THINKING_BUDGET[reasoningEffort ?? 'medium'] };

  const olderCeiling = version > 3 ? 8192 : 4096;
  const ceiling = version >= 3.7 ? DEFAULT_OUTPUT_TOKENS : olderCeiling;
  const effort = reasoningEffort === 'xhigh' && version < 4.7 ? 'high' : reasoningEffort;
  return {
    thinking,
    effort: thinking?.type === 'adaptive' ? effort : undefined,
    // The SDKs add the thinking budget to the ceiling, and Opus before 4.5 allows 32,000 for both.
    ceilingBesideBudget: ceiling - (version < 4.5 ? (thinking?.budgetTokens ?? 0) : 0),
    ttl: cache === '1h' ? { ttl: '1h' } : {},
    traits: {
      marksEnd: true,
      cacheLifetimeMs: { '5m': 5 * MINUTE, '1h': 60 * MINUTE, off: 0 }[cache],
      cacheRead: 0.1,
      cacheWrite: cache === '1h' ? 2 : 1.25,
      longWrites: cache === '1h',
      maxOutputTokens: ceiling,
      plainCallIds: true,
      bindsReasoning: version >= 5.1,
    },
  };
}

function anthropic(id: string, settings: ModelSettings): Dialect {
  const { thinking, effort, ceilingBesideBudget, ttl, traits } = claude(id, settings);
  const cached = settings.cache !== 'off';
  return {
    ...traits,
    maxOutputTokens: ceilingBesideBudget,
    // Tool streaming changes the tools' bytes between streamed requests and renewals.
    options: () => ({ anthropic: { thinking, effort, toolStreaming: false } }),
    mark: cached ? { anthropic: { cacheControl: { type: 'ephemeral', ...ttl } } } : undefined,
    renewal: cached && thinking?.type !== 'enabled' ? { maxOutputTokens: 0 } : undefined,
  };
}

function bedrock(id: string, settings: ModelSettings): Dialect {
  if (claudeVersion(id) === 0) return plainDialect();
  const { thinking, effort, ceilingBesideBudget, ttl, traits } = claude(id, settings);
  return {
    ...traits,
    maxOutputTokens: ceilingBesideBudget,
    options: () => ({ bedrock: { reasoningConfig: thinking && { ...thinking, maxReasoningEffort: effort } } }),
    mark: settings.cache === 'off' ? undefined : { bedrock: { cachePoint: { type: 'default', ...ttl } } },
  };
}

function openai(id: string, { cache, reasoningEffort }: ModelSettings, key: string): Dialect {
  const version = parseVersion(id, /gpt-/);
  const reasons = version >= 5 || /^o\d/.test(id);
  const lowest = version >= 5.1 && version < 6 ? 'none' : 'low';
  // Pro models accept only some efforts, so theirs is left to the server.
  const usual = /-pro\b/.test(id) ? undefined : 'medium';
  const common = {
    store: false,
    reasoningEffort: reasons ? (reasoningEffort === 'off' ? lowest : (reasoningEffort ?? usual)) : undefined,
  };
  const traits = { cacheRead: 0.1, looseTools: true, maxOutputTokens: reasons ? DEFAULT_OUTPUT_TOKENS : 16_384 };

  if (version < 5.6) {
    // For these models the cache key steers routing. One key shared by many busy conversations would overflow to
    // machines that lack the cache.
    const promptCacheRetention = cache === '1h' && version >= 4.1 ? '24h' : undefined;
    return {
      ...traits,
      cacheWrite: 1,
      options: ({ conversation }) => ({ [key]: { ...common, promptCacheKey: conversation, promptCacheRetention } }),
    };
  }
  if (cache === 'off') {
    return {
      ...traits,
      cacheWrite: 1,
      cacheLifetimeMs: 0,
      options: () => ({ [key]: { ...common, promptCacheOptions: { mode: 'explicit' } } }),
    };
  }
  const long = cache === '1h';
  const promptCacheOptions = { ttl: long ? '12h' : '30m' };
  return {
    ...traits,
    options: ({ namespace }) => ({ [key]: { ...common, promptCacheOptions, promptCacheKey: hashOf(namespace) } }),
    mark: { [key]: { promptCacheBreakpoint: { mode: 'explicit' } } },
    renewal: { options: { [key]: { promptCacheOptions: { ...promptCacheOptions, prewarm: true } } } },
    cacheLifetimeMs: (long ? 720 : 30) * MINUTE,
    cacheWrite: long ? 2.5 : 1.25,
    longWrites: long,
  };
}

function google(id: string, { reasoningEffort: effort }: ModelSettings): Dialect {
  const version = parseVersion(id, /gemini-/);
  let thinkingConfig: JSONObject | undefined;
  if (version >= 3) thinkingConfig = effort && { thinkingLevel: effort === 'off' ? 'low' : atMostHigh(effort) };
  else if (version >= 2.5)
    thinkingConfig = {
      thinkingBudget: effort ? { ...THINKING_BUDGET, off: id.includes('pro') ? 128 : 0 }[effort] : -1,
    };
  // Without its thoughts, a stream is silent for as long as the model thinks, and looks stalled.
  if (version >= 2.5 && thinkingConfig?.thinkingBudget !== 0)
    thinkingConfig = { ...thinkingConfig, includeThoughts: true };
  return {
    options: () => ({ google: { thinkingConfig } }),
    cacheRead: 0.1,
    cacheWrite: 1,
    maxOutputTokens: version > 0 && version < 2.5 ? 8192 : DEFAULT_OUTPUT_TOKENS,
  };
}

function openrouter(id: string, settings: ModelSettings): Dialect {
  const effort = settings.reasoningEffort;
  const reasoning = effort && effort !== 'off' ? { effort } : { enabled: effort === undefined };
  const common = {
    options: ({ conversation }: ModelRequest) => ({ openrouter: { reasoning, session_id: conversation } }),
    imagesFollowResults: true,
  };
  if (claudeVersion(id) === 0) return { ...common, cacheRead: 0.1, cacheWrite: 1, maxOutputTokens: 16_384 };
  const { ttl, traits } = claude(id, settings);
  const mark = { openaiCompatible: { cache_control: { type: 'ephemeral', ...ttl } } };
  return { ...traits, ...common, mark: settings.cache === 'off' ? undefined : mark };
}

/** The dialect of a server that the user runs. Its cache is automatic and free to read. */
function selfHosted({ reasoningEffort: effort }: ModelSettings): Dialect {
  const reasoningEffort = effort === 'off' ? 'none' : effort && atMostHigh(effort);
  return { ...plainDialect(), cacheRead: 0, options: () => ({ openaiCompatible: { reasoningEffort } }) };
}

const plainDialect = (): Dialect => ({
  options: () => ({}),
  cacheRead: 0.1,
  cacheWrite: 1,
  maxOutputTokens: 8192,
  imagesFollowResults: true,
});

/** `provider` is an AI SDK model's own name for its API, such as `vertex.anthropic.messages`. */
export function chooseDialect(provider: string, id: string, settings: ModelSettings): Dialect {
  if (provider.includes('anthropic')) return anthropic(id, settings);
  if (provider === 'amazon-bedrock') return bedrock(id, settings);
  if (provider.endsWith('.responses')) return openai(id, settings, provider.startsWith('azure') ? 'azure' : 'openai');
  // An Anthropic provider can be given any name.
  if (claudeVersion(id) > 0 && !provider.endsWith('.chat')) return anthropic(id, settings);
  if (provider.startsWith('google')) return google(id, settings);
  if (provider === 'openrouter.chat') return openrouter(id, settings);
  if (provider === 'ollama.chat' || provider === 'compatible.chat') return selfHosted(settings);
  return plainDialect();
}
