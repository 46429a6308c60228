// Which of the environment's variables commands get.
import { z } from 'zod';
import { type Env, keysIn, withoutSecrets } from '../../core/index.js';
import { PROVIDERS } from '../../model/index.js';

/** Longhaul's own secrets: the providers' keys and the journal's address. No setting passes them. */
const isOwn = (name: string) =>
  /^(LONGHAUL_|AWS_BEARER_TOKEN)/.test(name) || [...PROVIDERS.values()].some(({ keys }) => keys.includes(name));

export const passEnvSchema = z
  .array(
    z
      .string()
      .regex(/^[A-Za-z_]\w*$/, "Give a variable's name alone, such as DATABASE_URL")
      .refine((name) => !isOwn(name), {
        error: ({ input }) =>
          `${String(input)} is Longhaul's own, and never reaches a command. Give commands a key of their own, under another name`,
      }),
  )
  .describe('Variables that commands get though they hold secrets. Their values are still redacted in output.');

export interface Variables {
  given: Record<string, string>;
  /** The names of those that commands do not get, other than Longhaul's own, in order. */
  withheld: string[];
}

export function variablesFor(env: Env, passEnv: readonly string[] = []): Variables {
  const given = withoutSecrets(env);
  const own = Object.entries(env).filter(([name]) => isOwn(name));
  const ownKeys = keysIn(Object.fromEntries(own));
  const withheld: string[] = [];
  for (const [name, value] of Object.entries(env)) {
    if (!value || name in given || isOwn(name) || ownKeys.some((key) => value.includes(key))) continue;
    if (passEnv.includes(name)) given[name] = value;
    else withheld.push(name);
  }
  return { given, withheld: withheld.sort() };
}
