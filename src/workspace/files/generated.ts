// The names of folders and files that tools make, and can make again.

export const DEPENDENCY_FOLDERS = ['node_modules', '.venv', 'venv'];

const CACHES = `bower_components .pnpm-store .yarn .bundle site-packages .eggs .tox .nox .terraform Pods .dart_tool
  __pycache__ .hypothesis .ipynb_checkpoints .gradle .turbo .vite .nx .nyc_output .coverage .eslintcache
  .stylelintcache .DS_Store CMakeFiles`.split(/\s+/);
const CACHE_PATTERN = /^\.(.*[-_])?cache$|\.(pyc|tsbuildinfo|egg-info)$/;
const BUILD_FOLDERS = ['build', '.build', '_build', 'dist', 'target', '.next'];

export const isCacheOrDependency = (name: string): boolean =>
  DEPENDENCY_FOLDERS.includes(name) || CACHES.includes(name) || CACHE_PATTERN.test(name);

export const isGenerated = (name: string): boolean => isCacheOrDependency(name) || BUILD_FOLDERS.includes(name);
