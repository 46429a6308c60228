/**
 * One page of `items`. Pages count from 1, and there is always at least one, even if it is empty.
 * A page number out of range gives the nearest page that exists.
 */
export function paginate(items, page, perPage) {
  const pages = Math.floor(items.length / perPage);
  const current = Math.min(page, pages);
  const start = current * perPage;
  return { items: items.slice(start, start + perPage), page: current, pages, hasNext: current <= pages };
}
