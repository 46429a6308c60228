// Reads a page for the model. It runs outside the sandbox, so each host needs the user's approval.
import { z } from 'zod';
import { field, LonghaulError, messageOf, within } from '../../core/index.js';
import { builtIn, type CallContext, type ToolOutput } from '../tool.js';

const MAX_BYTES = 5 * 1024 * 1024;
const MAX_MS = 30_000;
const MAX_REDIRECTS = 5;
const MAX_ERROR_CHARS = 2000;
const REDIRECTS = [301, 302, 303, 307, 308];
const HEADERS = { accept: 'text/markdown, text/html;q=0.9, */*;q=0.8', 'user-agent': 'longhaul' };

function parseUrl(text: string, base?: URL): URL {
  const url = URL.canParse(text, base?.href) ? new URL(text, base) : undefined;
  if (!url || !['http:', 'https:'].includes(url.protocol))
    throw new LonghaulError('invalid_url', `${text} is not an address that starts with http:// or https://.`);
  if (url.username || url.password)
    throw new LonghaulError('invalid_url', 'No credentials are sent. Give the address without a user and password.');
  return url;
}

const hostAndPort = ({ hostname, port, protocol }: URL) => `${hostname}:${port || (protocol === 'https:' ? 443 : 80)}`;

/** Whether approval for `from` covers a redirect to `to`: the same origin, or the usual upgrade from http to https. */
const isCovered = (from: URL, to: URL) =>
  from.origin === to.origin || (from.hostname === to.hostname && !from.port && !to.port && to.protocol === 'https:');

async function readBody({ body }: Response): Promise<{ bytes: Buffer; cut: boolean }> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of (body ?? []) as AsyncIterable<Uint8Array>) {
    chunks.push(chunk);
    if ((size += chunk.length) > MAX_BYTES) break;
  }
  return { bytes: Buffer.concat(chunks, Math.min(size, MAX_BYTES)), cut: size > MAX_BYTES };
}

async function readResponse(response: Response, url: URL, signal: AbortSignal): Promise<ToolOutput> {
  const { bytes, cut } = await readBody(response);
  const { pageText } = await import('./text.js');
  const page = pageText(bytes, response.headers.get('content-type') ?? '', url, signal);
  if (response.ok)
    return { text: `${await page}${cut ? '\n[Cut: only the first 5 MB were read.]' : ''}`, did: `fetched ${url.href}` };
  const text = `HTTP ${response.status}\n${await page.catch(() => '')}`.trim();
  return { text, isError: true, maxChars: MAX_ERROR_CHARS, did: `fetched ${url.href} → HTTP ${response.status}` };
}

async function follow(start: URL, fetch: CallContext['fetch'], signal: AbortSignal): Promise<ToolOutput> {
  let url = start;
  for (let hops = 0; hops <= MAX_REDIRECTS; hops++) {
    const response = await fetch(url.href, { headers: HEADERS, redirect: 'manual', credentials: 'omit', signal });
    const location = REDIRECTS.includes(response.status) && response.headers.get('location');
    if (!location) return readResponse(response, url, signal);
    await response.body?.cancel();
    const next = parseUrl(location, url);
    if (!isCovered(url, next))
      throw new LonghaulError('redirected', `${url.href} leads to another host. To go on, fetch ${next.href}`);
    url = next;
  }
  throw new LonghaulError('fetch_failed', `${start.href} redirects more than ${MAX_REDIRECTS} times.`);
}

async function fetchPage(url: URL, { fetch, clock, signal }: CallContext): Promise<ToolOutput> {
  const done = new AbortController();
  const output = follow(url, fetch, done.signal);
  try {
    if (await within(clock, MAX_MS, output, signal)) return await output;
    signal.throwIfAborted();
    throw new LonghaulError('timed_out', `${url.href} could not be fetched and read within ${MAX_MS / 1000} seconds.`);
  } catch (error) {
    if (error instanceof LonghaulError || signal.aborted) throw error;
    throw new LonghaulError('fetch_failed', `Cannot fetch ${url.href}: ${messageOf(field(error, 'cause') ?? error)}`);
  } finally {
    done.abort();
  }
}

export const webFetch = builtIn({
  name: 'web_fetch',
  description: 'Fetch a web page as text.',
  effect: 'read',
  reach: () => 'outside',
  input: z.strictObject({ url: z.string() }),
  async prepare(input, context) {
    const url = parseUrl(input.url);
    const scope = `web_fetch from ${hostAndPort(url)}`;
    await context.ask({ kind: 'tool', question: `Fetch ${url.href}?`, scope, forTurn: true });
    return () => fetchPage(url, context);
  },
});
