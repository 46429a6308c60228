import fc from 'fast-check';
import iconv from 'iconv-lite';
import { expect, test } from 'vitest';
import { clip, endOf, startOf } from '../../core/index.js';
import { decode, decodeAs, TextStream } from './encoding.js';
import { applySplices } from './splice.js';

const SENTENCES = {
  'windows-1252': '“Le café” coûte 3 € à Genève',
  'windows-1250': 'Zażółć gęślą jaźń, proszę włączyć światło',
  'windows-1251': 'Эта функция читает файл настроек',
  'koi8-r': 'Эта функция читает файл настроек',
  shift_jis: '設定ファイルを読み込んで表示します',
  'euc-jp': '設定ファイルを読み込んで表示します',
  gbk: '这个函数用来读取配置文件',
  big5: '這個功能會讀取設定檔案',
  'euc-kr': '이 함수는 설정 파일을 읽습니다',
  'utf-16le': 'no mark 😀',
};

async function streamed(bytes, size) {
  const stream = new TextStream(async function* () {
    for (let at = 0; at < bytes.length; at += size) yield bytes.subarray(at, at + size);
  });
  let text = '';
  for await (const piece of stream.pieces()) text += piece;
  return text;
}

test.each(Object.entries(SENTENCES))('one comment in %s is read right, whole or in pieces', async (encoding, words) => {
  const text = `${'int x = 1;\n'.repeat(50)}// ${words}\nreturn x;\n`;
  const bytes = iconv.encode(text, encoding);
  expect(decode(bytes)).toMatchObject({ text, encoding });
  for (const size of [9, 100]) expect(await streamed(bytes, size)).toBe(text);
});

test('UTF-8 with stray bytes is still UTF-8, however far they are from its letters', async () => {
  const bytes = Buffer.from(`\xff ${'plain\n'.repeat(30_000)}Z\xc3\xbcrich \xe2\x82`, 'latin1');
  const { text, encoding } = decode(bytes);
  expect([encoding, text.slice(-8)]).toEqual(['utf-8', 'Zürich \uFFFD']);
  expect(await streamed(bytes, 4096)).toBe(text);
});

test('signs and no-break spaces are Windows-1252', () => {
  for (const text of ['5 µg ± 2\n37 °C\n10 × 3²\n', '1\xa0GB\n2\xa0MB\n', 'It’s “so” — really…'])
    expect(decode(iconv.encode(text, 'windows-1252')).text).toBe(text);
});

test('half of a character in Shift-JIS spoils only itself', () => {
  const line = iconv.encode(`${SENTENCES.shift_jis}\n`, 'shift_jis');
  const { text } = decode(Buffer.concat([line, Buffer.from('830a', 'hex'), line]));
  expect(text).toBe(`${SENTENCES.shift_jis}\n\uFFFD\n${SENTENCES.shift_jis}\n`);
});

test('a list of names in katakana is Shift-JIS', () => {
  const text = 'アフガニスタン\nアルバニア\nアルジェリア\n';
  expect(decode(iconv.encode(text, 'shift_jis'))).toMatchObject({ text, isGuess: false });
});

test('a long text with no ASCII is read right, wherever the sample of it ends', () => {
  for (const text of ['', 'x'].map((start) => start + SENTENCES.gbk.repeat(2000)))
    expect(decode(iconv.encode(text, 'gbk')).encoding).toBe('gbk');
});

test('a declared encoding settles a text that is too short to judge', () => {
  const text = '# -*- coding: big5 -*-\nx = "功"\n';
  expect(decode(iconv.encode(text, 'big5'))).toMatchObject({ text, isGuess: false });
});

test('text that is added to any bytes, in any encoding, leaves them all as they were', () => {
  const encodings = fc.constantFrom('utf-8', 'windows-1252', 'shift_jis', 'gbk', 'euc-kr', 'euc-jp', 'big5');
  fc.assert(
    fc.property(encodings, fc.uint8Array(), fc.uint8Array(), (encoding, before, after) => {
      const saved = (word) => Buffer.concat([before, Buffer.from(`    ${word}    `), after]);
      const text = decodeAs(saved('old'), encoding);
      const start = text.indexOf(' old ') + 1;
      const splices = [{ start, end: start + 3, text: 'newer' }];
      expect(applySplices(saved('old'), { text, encoding, bom: false }, splices)).toEqual(saved('newer'));
    }),
    { seed: 1, numRuns: 300 },
  );
});

test('a character with two codes in Shift-JIS keeps the one that it has', () => {
  const saved = (word) =>
    Buffer.concat([iconv.encode(`${word}さんの設定です`, 'shift_jis'), Buffer.from('eee08790', 'hex')]);
  const bytes = saved('山田');
  expect(applySplices(bytes, decode(bytes), [{ start: 0, end: 2, text: '鈴木' }])).toEqual(saved('鈴木'));
});

test('a cut leaves whole characters', () => {
  expect([startOf('😀😀', 3), endOf('😀😀', 3), clip('😀😀😀', 4), startOf('😀', 0)]).toEqual(['😀', '😀', '😀…', '']);
});
