import { readFileSync, realpathSync } from 'node:fs';
import { join, sep } from 'node:path';

export function serve(folder, url) {
  try {
    const path = realpathSync(join(folder, decodeURIComponent(url.split('?')[0])));
    if (!path.startsWith(realpathSync(folder) + sep)) return { status: 404 };
    return { status: 200, body: readFileSync(path, 'utf8') };
  } catch {
    return { status: 404 };
  }
}
