import { tokensOf } from './tokens.mjs';

export function calculate(text) {
  const tokens = tokensOf(text);
  const take = (symbol) => tokens[0].word === symbol && tokens.shift();
  function fail() {
    throw Object.assign(new SyntaxError(`Unexpected ${tokens[0].word || 'end'}`), { position: tokens[0].index });
  }

  function atom() {
    if (/^\d/.test(tokens[0].word)) return Number(tokens.shift().word);
    if (!take('(')) fail();
    const value = sum();
    return take(')') ? value : fail();
  }

  function signed() {
    if (take('-')) return -signed();
    const base = atom();
    return take('^') ? base ** signed() : base;
  }

  function product(left = signed()) {
    if (take('*')) return product(left * signed());
    return take('/') ? product(left / signed()) : left;
  }

  function sum(left = product()) {
    if (take('+')) return sum(left + product());
    return take('-') ? sum(left - product()) : left;
  }

  const value = sum();
  return take('') ? value : fail();
}
