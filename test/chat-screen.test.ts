import fc from 'fast-check';
import stringWidth from 'string-width';
import { beforeEach, expect, test, vi } from 'vitest';
import { Editor } from '../src/cli/terminal/editor.js';
import { renderFrame } from '../src/cli/terminal/frame.js';
import { KeyDecoder } from '../src/cli/terminal/keys.js';
import { MarkdownStream } from '../src/cli/terminal/markdown.js';
import { KEY, pasted } from './chat-harness.js';

const SEEDED = { seed: 4, numRuns: 40 };
const cuts = fc.array(fc.integer({ min: 1, max: 25 }), { minLength: 1 });

beforeEach(() => void vi.stubEnv('NO_COLOR', '1'));

function* piecesOf(text, sizes) {
  for (let [at, index] = [0, 0]; at < text.length; ) yield text.slice(at, (at += sizes[index++ % sizes.length]));
}

function typed(pieces, history = []) {
  const [decoder, editor] = [new KeyDecoder(), new Editor(history)];
  for (const piece of pieces) for (const key of decoder.feed(piece)) editor.press(key);
  return editor;
}

function rendered(pieces, width = 40, height = 4) {
  const stream = new MarkdownStream();
  const lines = [...pieces].flatMap((piece) => {
    stream.add(piece);
    return stream.take(width, height).settled;
  });
  return [...lines, ...stream.end(width)].join('\n');
}

test.each([
  ['a👨‍👩‍👧é\x7f\x7fb', 'ab'],
  ['one two\x1b[1;5Dx\x01y\x05z', 'yone xtwoz'],
  ['one two\x17\x01\x19 ', 'two one '],
  [`abc\x1b\rd${KEY.up}x${KEY.down}y`, 'axbc\ndy'],
  ['a\x1b[13;2ub\x1b[27;2;13~c\x1b[99~', 'a\nb\nc'],
  [`a${pasted('x'.repeat(2000))}\x7f`, 'a'],
  [`a${pasted('\x03\r\n\x1b[A')}`, 'a\x03\n\x1b[A'],
  [`draft${KEY.up}${KEY.up}${KEY.up}`, 'old'],
  [`draft${KEY.up}${KEY.down}`, 'draft'],
])('the keys %j leave the same text however they arrive', (keys, text) => {
  expect(typed([keys], ['old', 'new']).text).toBe(text);
  fc.assert(
    fc.property(cuts, (sizes) => typed(piecesOf(keys, sizes), ['old', 'new']).text === text),
    SEEDED,
  );
});

const REPLY = `Intro that is long enough to be wrapped at forty columns.\r\n\r
1. one
   - inner
2. two

- [x] done

\`\`\`js
${'line();\n\n'.repeat(6)}\`\`\`
| a | b |
|---|--:|
| 日本 | 1 |

> See [docs](https://example.com).`;

test('a reply reads the same whether it is streamed or whole', () => {
  const whole = rendered([REPLY]);
  expect(whole).toContain(
    'wrapped\nat forty columns.\n\n1. one\n   • inner\n2. two\n\n• [x] done\n\n```js\nline();\n\nline',
  );
  expect(whole).toContain('a     b\n────  ─\n日本  1\n\n│ See docs (https://example.com).');
  fc.assert(
    fc.property(cuts, (sizes) => expect(rendered(piecesOf(REPLY, sizes))).toBe(whole) && true),
    SEEDED,
  );
});

test('a table that is too wide, and Markdown that is nested too deeply, lose no text', () => {
  expect(rendered(['| name | about |\n|-|-|\n| x | some words here |'], 16)).toBe(
    '\n• name: x\n  about: some\n  words here',
  );
  expect(rendered([`${'>'.repeat(9000)} deep`])).toContain('deep');
});

test('a frame fits any terminal, with the cursor inside it', () => {
  const text = fc.string({
    unit: fc.constantFrom('a', ' ', '日', '👍', '\n', '\t', '\x1b'),
    maxLength: 200,
    size: 'max',
  });
  const sizes = [fc.integer({ min: 8, max: 90 }), fc.integer({ min: 3, max: 30 })];
  const property = fc.property(text, ...sizes, fc.boolean(), (words, width, height, asks) => {
    const scene = {
      live: ['x'.repeat(200)],
      activity: { label: words, ms: 0 },
      waiting: [words],
      question: asks ? { asked: { title: words, choices: [{ key: 'y', label: words }] } } : undefined,
      editor: typed([pasted(words)]),
      menu: { suggestions: [], at: 0 },
      status: [words, words],
    };
    const { rows, cursor } = renderFrame(scene, width, height);
    expect(rows.filter((row) => stringWidth(row) > width || /\p{Cc}/u.test(row))).toEqual([]);
    expect([rows.length <= height, cursor.row < rows.length, cursor.column <= width]).toEqual([true, true, true]);
  });
  fc.assert(property, SEEDED);
});
