// Converts a response's bytes to text that a model can read.
import { once } from 'node:events';
import { createRequire } from 'node:module';
import { Worker } from 'node:worker_threads';
import { LonghaulError, messageOf } from '../../core/index.js';
import { decode } from '../../workspace/index.js';

const MAX_HEAP_MB = 512;

/** Table cells are not padded into columns, since every space is billed. */
const PROGRAM = `
const { parentPort, workerData: { library, html, base, maxChars } } = require('node:worker_threads');
const each = (selectors, format, options) => selectors.split(' ').map((selector) => ({ selector, format, options }));
const pathRewrite = (href) => (URL.canParse(href, base) ? new URL(href, base).href : href);
const text = require(library).convert(html, {
  wordwrap: false,
  limits: { maxDepth: 400, ellipsis: '[nested too deeply]' },
  formatters: {
    marked({ name, children }, walk, builder) {
      builder.openBlock({ leadingLineBreaks: 2 });
      builder.addInline('#'.repeat(name[1]) + ' ');
      walk(children, builder);
      builder.closeBlock({ trailingLineBreaks: 2 });
    },
    cell({ children }, walk, builder) {
      builder.addInline(' | ');
      walk(children, builder);
    },
  },
  selectors: [
    ...each('head title script style noscript template svg img nav', 'skip'),
    ...each('h1 h2 h3 h4 h5 h6', 'marked'),
    ...each('td th', 'cell'),
    ...each('tr dt dd', 'block', { leadingLineBreaks: 1, trailingLineBreaks: 1 }),
    ...each('a', 'anchor', { pathRewrite, hideLinkHrefIfSameAsText: true }),
    ...each('a[href^="#"]', 'inline'),
  ],
});
parentPort.postMessage(text.length > maxChars ? text.slice(0, maxChars).replace(/\\p{Cs}$/u, '') + '\\n[Cut.]' : text);`;

/** Some markup costs the converter minutes or gigabytes, so it runs in a thread that can be ended. */
async function htmlToText(html: string, url: URL, signal: AbortSignal): Promise<string> {
  const require = createRequire(import.meta.url);
  const worker = new Worker(PROGRAM, {
    eval: true,
    execArgv: [],
    // Links are made absolute, so the text can be longer than its source.
    workerData: { library: require.resolve('html-to-text'), html, base: url.href, maxChars: 4 * html.length + 100_000 },
    resourceLimits: { maxOldGenerationSizeMb: MAX_HEAP_MB },
  });
  try {
    return String((await once(worker, 'message', { signal }))[0]);
  } catch (error) {
    throw new LonghaulError('unreadable', `The HTML of ${url.href} cannot be read: ${messageOf(error)}`);
  } finally {
    void worker.on('error', () => {}).terminate();
  }
}

const BINARY = /^(image\/(?!svg)|audio\/|video\/|font\/|application\/(pdf|zip|gzip))/;

export async function pageText(bytes: Buffer, contentType: string, url: URL, signal: AbortSignal): Promise<string> {
  const type = contentType.split(';', 1).join('').trim().toLowerCase();
  const label = /charset=["']?([\w-]+)/i.exec(contentType)?.[1];
  const text = BINARY.test(type) ? undefined : decode(bytes, label)?.text;
  if (text === undefined)
    throw new LonghaulError('binary', `${url.href} is not text (${type || 'no type given'}). Get it with a command.`);
  const isHtml = type ? /^(text\/html|application\/xhtml\+xml)$/.test(type) : /^\s*<(!doctype html|html)/i.test(text);
  return isHtml ? htmlToText(text, url, signal) : text;
}
