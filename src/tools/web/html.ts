// Converts HTML to text. Some markup costs the converter minutes or gigabytes, so it runs in a thread that can be
// ended.
import { once } from 'node:events';
import { createRequire } from 'node:module';
import { Worker } from 'node:worker_threads';
import { LonghaulError, messageOf } from '../../core/index.js';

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

export async function readable(html: string, url: URL, signal: AbortSignal): Promise<string> {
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
