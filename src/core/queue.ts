/** Returns a function that runs each piece of work once all that was given to it before has ended. */
export function queue(): <T>(work: () => Promise<T>) => Promise<T> {
  let last: Promise<unknown> = Promise.resolve();
  return (work) => {
    const result = last.then(work);
    last = result.catch(() => {});
    return result;
  };
}

/** The same for each key on its own. A key that has no work takes no memory. */
export function queueByKey(): <T>(key: string, work: () => Promise<T>) => Promise<T> {
  const lasts = new Map<string, Promise<unknown>>();
  return (key, work) => {
    const result = (lasts.get(key) ?? Promise.resolve()).then(work);
    const last: Promise<unknown> = result.catch(() => {}).then(() => lasts.get(key) === last && lasts.delete(key));
    lasts.set(key, last);
    return result;
  };
}
