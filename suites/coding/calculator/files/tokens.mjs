export const tokensOf = (text) => text.match(/\d+(\.\d+)?|[-+*/()]/g) ?? [];
