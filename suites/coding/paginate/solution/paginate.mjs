export function paginate(items, page, perPage) {
  const pages = Math.max(1, Math.ceil(items.length / perPage));
  const current = Math.max(1, Math.min(page, pages));
  const start = (current - 1) * perPage;
  return { items: items.slice(start, start + perPage), page: current, pages, hasNext: current < pages };
}
