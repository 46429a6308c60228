// Describes the user's own Python and R, as an analysis finds them.

export type Language = 'python' | 'r';

export interface Package {
  name: string;
  version: string;
  /** The names under which a script imports the package. */
  modules: string[];
}

export interface Interpreter {
  executable: string;
  version: string;
  /** The folders that hold the interpreter and its packages. */
  folders: string[];
  packages: Package[];
}

/** The summary is what agents and reports are told. It has nothing, such as a path, that holds on only one machine. */
export interface EnvironmentSummary {
  kind: 'conda' | 'venv' | 'renv' | 'system';
  name?: string;
  python?: string;
  r?: string;
}

export interface Environment {
  kind: EnvironmentSummary['kind'];
  name: string | undefined;
  /** The folder of the conda environment, venv or renv project. */
  root: string | undefined;
  /** The variables that activating the environment sets. */
  variables: Record<string, string>;
  python: Interpreter | undefined;
  r: Interpreter | undefined;
}

export const summarizeEnvironment = ({ kind, name, python, r }: Environment): EnvironmentSummary => ({
  kind,
  name,
  python: python?.version,
  r: r?.version,
});

export function environmentLine({ kind, name, python, r }: EnvironmentSummary): string {
  const found = [python && `Python ${python}`, r && `R ${r}`].filter(Boolean).join(' and ') || 'Neither Python nor R';
  return `${found} (${kind === 'system' ? 'from PATH' : `${kind} environment ${name ?? ''}`.trim()})`;
}
