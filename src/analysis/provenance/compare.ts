// Decides whether two files whose bytes differ are still the same result. No I/O.
import { gunzipSync } from 'node:zlib';

/**
 * `dated` files differ only in timestamps or random ids. `rounded` files differ only in the last digits of decimals.
 */
export type Likeness = { result: 'dated' | 'rounded' | 'different'; detail?: string };

export const MAX_COMPARED_BYTES = 128 * 1024 * 1024;
const TOLERANCE = 1e-9;
const NUMBER = /(-?\d+\.\d*(?:[eE][-+]?\d+)?|-?\d+[eE][-+]?\d+)/;

const normalizePdf = (text: string) =>
  text.replace(/\/(CreationDate|ModDate) ?\([^)]{0,60}\)|\/ID ?\[[^\]]{0,200}\]|<xmp:\w+Date>[^<]*/g, '');

/** The ids are renumbered, because Matplotlib names clip paths and markers at random. */
function normalizeSvg(text: string): string {
  const ids = new Map<string, number>();
  return text.replace(/<dc:date>[^<]*/, '').replace(/(?<=id="|href="#|url\(#)[\w.-]+/g, (id) => {
    if (!ids.has(id)) ids.set(id, ids.size);
    return String(ids.get(id));
  });
}

function normalizePng(bytes: Buffer): string {
  const chunks: string[] = [];
  for (let at = 8; at + 12 <= bytes.length; at += 12 + bytes.readUInt32BE(at)) {
    const chunk = bytes.toString('latin1', at + 4, at + 8 + bytes.readUInt32BE(at));
    if (!/^tIME|^(tEXt|iTXt)(date:|Creation Time)/.test(chunk)) chunks.push(chunk);
  }
  return chunks.join('');
}

/** Lists the name, checksum and size of each member, except the member in which Office files keep their dates. */
function normalizeZip(bytes: Buffer): string {
  const members: string[] = [];
  let at = bytes.readUInt32LE(bytes.lastIndexOf('PK\x05\x06') + 16);
  while (bytes.readUInt32LE(at) === 0x02014b50) {
    const [name = 0, extra = 0, comment = 0] = [28, 30, 32].map((offset) => bytes.readUInt16LE(at + offset));
    members.push(
      `${bytes.toString('latin1', at + 46, at + 46 + name)} ${bytes.readUInt32LE(at + 16)} ${bytes.readUInt32LE(at + 24)}`,
    );
    at += 46 + name + extra + comment;
  }
  if (!members.length) throw new RangeError('Not a zip file');
  return members.filter((member) => !member.startsWith('docProps/core.xml ')).join('\n');
}

function normalize(bytes: Buffer): string {
  const text = bytes.toString('latin1');
  try {
    if (text.startsWith('\x1f\x8b'))
      return gunzipSync(bytes, { maxOutputLength: MAX_COMPARED_BYTES }).toString('latin1');
    if (text.startsWith('PK\x03\x04')) return normalizeZip(bytes);
  } catch {
    return text;
  }
  if (text.startsWith('%PDF')) return normalizePdf(text);
  if (text.startsWith('\x89PNG')) return normalizePng(bytes);
  return text.slice(0, 1000).includes('<svg') ? normalizeSvg(text) : text;
}

/** Whole numbers are counts and ids, and have to be equal. */
function isClose(a: string, b: string): boolean {
  if (Math.max(a.length, b.length) > 1_000_000 || /\d{400}/.test(a + b)) return false;
  const [ours, theirs] = [a.split(NUMBER), b.split(NUMBER)];
  const agree = (part: string, index: number) =>
    part === theirs[index] ||
    (index % 2 === 1 && Math.abs(Number(part) - Number(theirs[index])) <= TOLERANCE * Math.abs(Number(part)));
  return ours.length === theirs.length && ours.every(agree);
}

export function compareContents(recorded: Buffer, fresh: Buffer): Likeness {
  const [before, after] = [normalize(recorded), normalize(fresh)];
  if (before === after) return { result: 'dated' };
  if (/^%PDF|^\x89PNG|^PK/.test(recorded.toString('latin1', 0, 4)) || before.includes('\0'))
    return { result: 'different' };
  const [ours, theirs] = [before.split('\n'), after.split('\n')];
  const line = ours.findIndex((text, index) => text !== theirs[index] && !isClose(text, theirs[index] ?? ''));
  if (line < 0 && ours.length === theirs.length) return { result: 'rounded' };
  return { result: 'different', detail: `first at line ${(line < 0 ? ours.length : line) + 1}` };
}
