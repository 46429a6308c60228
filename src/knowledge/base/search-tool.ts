// The `knowledge_search` tool, with which an agent searches the knowledge base.
import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { z } from 'zod';
import { attempt, clip, LonghaulError } from '../../core/index.js';
import { builtIn, type Tool } from '../../tools/index.js';
import { isInside, type Workspace } from '../../workspace/index.js';
import { DETACHED, FOLDER, fileStore, findKnowledgeRoot, recordPath } from './file-store.js';
import { citationLine, createFinder, type FinderOptions, type Search } from './finder.js';
import { checkFreshness } from './reading.js';
import type { KnowledgeStore } from './source.js';

type VisibleSources = Pick<Search, 'top' | 'sources' | 'checkFreshness'>;

/** Returns the sources that this agent may see. A source is hidden if the file that it was read from is hidden. */
async function loadVisibleSources(
  workspace: Workspace | undefined,
  given: KnowledgeStore | undefined,
): Promise<VisibleSources> {
  if (!workspace && given) return { top: '', sources: await given.list(), checkFreshness: async () => 'unchecked' };
  const nearest = workspace && findKnowledgeRoot(workspace.root);
  const base = nearest && isInside(workspace.project, nearest) ? nearest : undefined;
  if (!workspace || !(given || base)) throw new LonghaulError('no_knowledge', 'This project has no knowledge base.');
  const { files, project } = workspace;
  const top = base ?? project;
  const folder = given ? undefined : files.readable(join(top, FOLDER));
  const isDetached = existsSync(join(top, DETACHED));
  return {
    top,
    sources: (await (given ?? fileStore(top)).list()).filter(
      ({ name }) =>
        attempt(() => files.readable(resolve(top, name))) && (!folder || files.isVisible(join(top, recordPath(name)))),
    ),
    checkFreshness: (source) =>
      checkFreshness(source, { files, top, mayRead: (path) => !isDetached && isInside(project, path) }),
  };
}

/** Without a `store`, the tool looks for the base at each call, starting from the run's working directory. */
export function knowledgeSearchTool({ store, ...options }: FinderOptions & { store?: KnowledgeStore } = {}): Tool {
  const find = createFinder(options);
  return builtIn({
    name: 'knowledge_search',
    description: "Searches the project's knowledge base. Gives passages, each under the citation to quote for it.",
    effect: 'read',
    input: z.strictObject({ query: z.string().trim().min(1).max(2000), limit: z.int().min(1).max(20).optional() }),
    async run({ query, limit }, { workspace, signal }) {
      const { passages, degraded } = await find({
        query,
        limit,
        signal,
        ...(await loadVisibleSources(workspace, store)),
      });
      const quoted = passages.map((passage) => `[${citationLine(passage)}]\n${passage.text}`);
      const foot = degraded ? `\n\n[Only words were matched. ${clip(degraded, 300)}]` : '';
      return {
        text: (quoted.join('\n\n') || 'Nothing matches.') + foot,
        did: `searched the knowledge base for ${clip(query, 60)}`,
      };
    },
  });
}
