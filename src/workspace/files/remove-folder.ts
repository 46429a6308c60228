import { execFile } from 'node:child_process';
import { rm } from 'node:fs/promises';

/** Removes a folder that commands have worked in, if it is there. */
export async function removeFolder(folder: string): Promise<void> {
  const remove = () => rm(folder, { recursive: true, force: true, maxRetries: 3 });
  await remove().catch(async () => {
    // Some tools, such as Go, make the folders of their cache read-only.
    await new Promise((resolve) => execFile('chmod', ['-R', 'u+rwx', folder], resolve));
    await remove();
  });
}
