import { tokensOf } from './tokens.mjs';

export function calculate(text) {
  const tokens = tokensOf(text);
  const take = (symbol) => tokens[0] === symbol && tokens.shift();

  function atom() {
    if (!take('(')) return Number(tokens.shift());
    const value = sum();
    take(')');
    return value;
  }

  function product() {
    const left = atom();
    if (take('*')) return left * product();
    return take('/') ? left / product() : left;
  }

  function sum() {
    const left = product();
    if (take('+')) return left + sum();
    return take('-') ? left - sum() : left;
  }

  return sum();
}
