export async function mapLimit(items, limit, work) {
  const [results, failures] = [[], []];
  let next = 0;
  async function lane() {
    while (next < items.length && !failures.length) {
      const index = next++;
      try {
        results[index] = await work(items[index], index);
      } catch (error) {
        failures.push(error);
      }
    }
  }
  await Promise.all(Array.from({ length: Math.min(limit, items.length) }, lane));
  if (failures.length) throw failures[0];
  return results;
}
