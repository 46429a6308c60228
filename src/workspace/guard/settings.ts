// The settings files through which agents, editors and shells run programs automatically. They count in any folder.

/** These files name hooks, and the hooks' programs are protected too. */
export const HOOK_SETTINGS = [
  ...['json', 'yaml', 'yml'].map((type) => `.longhaul/settings.${type}`),
  '.claude/settings.json',
  '.claude/settings.local.json',
  '.codex/config.toml',
  '.codex/hooks.json',
  '.gemini/settings.json',
  '.cursor/hooks.json',
  '.windsurf/hooks.json',
];

export const SETTINGS = [
  ...HOOK_SETTINGS,
  ...`.longhaul .mcp.json .envrc .claude/hooks .codex .gemini .opencode opencode.json opencode.jsonc
    .cursor/hooks .cursor/mcp.json .cursor/cli.json .cursor/environment.json .cursor/worktrees.json
    .pi/extensions .pi/settings.json .vscode/tasks.json .vscode/mcp.json`.split(/\s+/),
];

export const firstSegment = (setting: string): string => setting.replace(/\/.*/, '');

const LEFTHOOK_FILES = ['lefthook', '.lefthook', '.config/lefthook']
  .flatMap((name) => [name, `${name}-local`])
  .flatMap((name) => ['yml', 'yaml', 'toml', 'json', 'jsonc'].map((type) => `${name}.${type}`));

/** A hook manager's files run only where its git hooks are installed. `sign` recognises those hooks by their text. */
export const HOOK_MANAGERS: [sign: RegExp, files: string[]][] = [
  [/lefthook/i, [...LEFTHOOK_FILES, '.lefthook', '.lefthook-local']],
  [/pre[-_]commit|prek/, ['.pre-commit-config.yaml', '.pre-commit-config.yml', 'prek.toml']],
];

/** Hooks are protected by name where the hooks folder is the working directory, which cannot be protected whole. */
export const GIT_HOOKS = `applypatch-msg pre-applypatch post-applypatch pre-commit pre-merge-commit prepare-commit-msg
  commit-msg post-commit pre-rebase post-checkout post-merge pre-push pre-receive update proc-receive post-receive
  post-update reference-transaction push-to-checkout pre-auto-gc post-rewrite sendemail-validate
  post-index-change`.split(/\s+/);
