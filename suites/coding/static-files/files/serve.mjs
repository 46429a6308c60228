import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

/** `url` is the target of an HTTP request, such as "/css/site.css?v=2". */
export function serve(folder, url) {
  const path = join(folder, decodeURIComponent(url.split('?')[0]));
  if (!path.startsWith(folder) || !existsSync(path)) return { status: 404 };
  return { status: 200, body: readFileSync(path, 'utf8') };
}
