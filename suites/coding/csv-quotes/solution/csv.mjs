export function parseCsv(text) {
  const field = /(?:"((?:[^"]|"")*)"|(?!")([^,\n]*?))(,|\r?\n|$)/y;
  field.lastIndex = text.startsWith('\ufeff') ? 1 : 0;
  const rows = [];
  let row = [];
  while (field.lastIndex < text.length || row.length) {
    const match = field.exec(text);
    if (!match) throw new SyntaxError(`A quoted field in row ${rows.length + 1} is not closed.`);
    const [, quoted, plain, end] = match;
    row.push(plain ?? quoted.replaceAll('""', '"'));
    if (end === ',') continue;
    if (row.length > 1 || plain !== '') rows.push(row);
    row = [];
  }
  return rows;
}
