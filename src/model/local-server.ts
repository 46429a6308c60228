// A server that the user runs has the window that it was started with, whatever the model could take. So it is asked.
import { field } from '../core/index.js';
import type { ServedWindow } from './model.js';

const TIMEOUT_MS = 3000;
const OLLAMA_PORT = '11434';

const REMEDIES = {
  ollama: 'Start Ollama with a larger window, as in: OLLAMA_CONTEXT_LENGTH=32768 ollama serve',
  'llama.cpp': 'Start llama-server with a larger --ctx-size.',
};

const withoutDefaultTag = (name: unknown) =>
  String(name)
    .toLowerCase()
    .replace(/:latest$/, '');

/** Asks only a server that is known to be Ollama or llama-server, at the address that the model's requests go to. */
export class LocalServer {
  window: ServedWindow | undefined;
  #kind: keyof typeof REMEDIES | undefined;

  constructor(
    provider: string,
    private readonly connection: { id: string; baseURL: string; apiKey: string | undefined; fetch: typeof fetch },
  ) {
    if (provider === 'ollama' || new URL(connection.baseURL).port === OLLAMA_PORT) this.#kind = 'ollama';
  }

  /** Tells the server by its response, where it is reached under another provider's name. */
  recognise(headers: Record<string, string> | undefined, event: unknown): void {
    if (field(event, 'system_fingerprint') === 'fp_ollama') this.#kind ??= 'ollama';
    if (headers?.server === 'llama.cpp') this.#kind ??= 'llama.cpp';
  }

  /** Ollama loads a model again, perhaps with another window, whenever a client asks for one. So it is asked every time. */
  async askWindow(): Promise<void> {
    const kind = this.#kind;
    if (!kind || (this.window && kind === 'llama.cpp')) return;
    const tokens =
      kind === 'ollama'
        ? await this.#ollamaWindow()
        : field(await this.#ask('/props'), 'default_generation_settings', 'n_ctx');
    if (typeof tokens === 'number' && Number.isInteger(tokens) && tokens > 0)
      this.window = { tokens, truncates: kind === 'ollama', remedy: REMEDIES[kind] };
  }

  /** The window of the loaded model, or else the one that its Modelfile sets. The most that it could take is no guide. */
  async #ollamaWindow(): Promise<unknown> {
    const { id } = this.connection;
    const models = field(await this.#ask('/api/ps'), 'models');
    if (!Array.isArray(models)) return undefined;
    const loaded: unknown = models.find(
      (model) => withoutDefaultTag(field(model, 'name') ?? field(model, 'model')) === withoutDefaultTag(id),
    );
    const allocated = field(loaded, 'context_length');
    if (allocated || this.window) return allocated;
    const parameters = field(await this.#ask('/api/show', { model: id }), 'parameters');
    return Number(/^num_ctx\s+(\d+)/m.exec(String(parameters))?.[1]);
  }

  /** Undefined if the server does not say, since the model's own request will meet and report any real fault. */
  async #ask(path: string, body?: object): Promise<unknown> {
    const { baseURL, apiKey, fetch } = this.connection;
    try {
      const response = await fetch(baseURL.replace(/\/v1$/, '') + path, {
        ...(body && { method: 'POST', body: JSON.stringify(body) }),
        headers: { 'content-type': 'application/json', ...(apiKey && { authorization: `Bearer ${apiKey}` }) },
        signal: AbortSignal.timeout(TIMEOUT_MS),
      });
      return await response.json();
    } catch {
      return undefined;
    }
  }
}
