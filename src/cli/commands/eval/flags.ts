// The flag that every command which measures an agent has.
export const ALLOW_EFFECTS = [
  '--allow-effects',
  'let tools and hooks act outside the workspace, for real, in every attempt',
] as const;
