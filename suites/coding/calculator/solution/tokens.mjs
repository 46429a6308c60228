export const tokensOf = (text) =>
  [...text.matchAll(/\d+(\.\d+)?|\S|$/g)].map(({ 0: word, index }) => ({ word, index }));
