// Undo: lists a folder before and after each turn, and keeps what differs.
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { byCodeUnit, type Env, homeFolder, LonghaulError, stateFolder } from '../../core/index.js';
import { cleanText } from '../encoding.js';
import { isInside, realPathOf } from '../paths.js';
import { type Change, changesBetween, currentItem, restore, type Undone } from './checkpoint-restore.js';
import { type Item, isSame, type Listing, MAX_TREE_BYTES, scan, statsOf } from './checkpoint-scan.js';
import { CheckpointStore } from './checkpoint-store.js';

const MAX_RECORDS = 50;
const LAST_LISTING = 'listing';
/** A record is of a turn that is going on, or whose process died, until it has its changes. */
const [OPEN, CLOSED] = ['open-', 'turn-'];
/** A write that was under way when the process died may land just after its last journal entry. */
const LAST_WRITE_MS = 1000;

/** A turn that was interrupted and taken up again has several records. */
interface TurnName {
  conversation: string;
  turn: number;
  task: string;
}
type OpenRecord = TurnName & { before: Listing };
type ClosedRecord = TurnName & { changes: Change[] };

/** A side is undefined where there is no file, and null where it is not text. */
export interface FileDiff {
  path: string;
  before: string | null | undefined;
  after: string | null | undefined;
}

export class Checkpoints {
  /** Holds what the last undo overwrote or removed. */
  readonly rescue: string;
  readonly #store: CheckpointStore;
  readonly #state: string;
  readonly #isTooWide: boolean;
  #started = new Map<string, Item>();

  /** `root` is a real path. */
  constructor(
    private readonly root: string,
    env: Env,
  ) {
    this.#state = realPathOf(stateFolder(env));
    this.#store = new CheckpointStore(join(this.#state, 'undo'), root);
    this.#isTooWide = isInside(root, realPathOf(homeFolder(env)));
    this.rescue = join(this.#store.folder, 'undone');
  }

  /** Copies what is new, so that the first turn finds little left to do. */
  async prepare(signal?: AbortSignal): Promise<void> {
    await this.#list({ signal });
  }

  /** Lists the folder ahead of a turn. `open` names the turn once it has a name, and `close` follows however it ends. */
  async begin(signal?: AbortSignal): Promise<{ open(name: TurnName): void; close(): Promise<void> }> {
    const before = await this.#list({ signal });
    this.#started = new Map(before.items);
    const id = `${before.at}-${process.pid}`;
    let record: OpenRecord | undefined;
    return {
      open: (name) => this.#store.write(OPEN + id, (record = { ...name, before })),
      close: async () => record && this.#close(id, record),
    };
  }

  /** A file's text when the newest turn began. */
  textAtStart(path: string): Promise<string | null | undefined> {
    return this.#textOf(this.#started.get(path));
  }

  /** Closes the record of a turn whose process died, and whose last sign of life was at `diedAt`. */
  async recover(conversation: string, newestTurn: number, diedAt: number): Promise<void> {
    for (const { name, record } of await this.#records<OpenRecord>(OPEN, conversation)) {
      // Of an earlier turn, nothing tells its changes from what came after.
      if (record.turn !== newestTurn) await this.#store.remove(name);
      else await this.#close(name.slice(OPEN.length), record, diedAt + LAST_WRITE_MS);
    }
  }

  /** The newest turn that changed anything and has not been undone. */
  async last(conversation: string): Promise<TurnName | undefined> {
    const records = (await this.#records<ClosedRecord>(CLOSED, conversation)).map(({ record }) => record);
    return records.find(({ turn }) => turn === records.at(-1)?.turn);
  }

  async undo({ conversation, turn }: TurnName): Promise<Undone[]> {
    await rm(this.rescue, { recursive: true, force: true });
    const byPath = new Map<string, Undone>();
    const records = (await this.#records<ClosedRecord>(CLOSED, conversation)).filter(
      ({ record }) => record.turn === turn,
    );
    for (const { name, record } of records.toReversed()) {
      for (const undone of await restore(this.root, this.#store, record.changes, join(this.rescue, name)))
        byPath.set(undone.path, undone);
      await this.#store.remove(name);
    }
    return [...byPath.values()];
  }

  /** The files that the conversation changed: as it found them, and as they are now. */
  async *diffs(conversation: string): AsyncGenerator<FileDiff> {
    const changes = (await this.#records<ClosedRecord>(CLOSED, conversation)).flatMap(({ record }) => record.changes);
    const earliest = new Map(changes.toReversed().map(({ path, before }) => [path, before]));
    for (const [path, before] of [...earliest].sort(([a], [b]) => byCodeUnit(a, b))) {
      const now = currentItem(join(this.root, path), this.#store);
      if (isSame(before, now) || before?.kind === 'uncovered') continue;
      const diff = { path, before: await this.#textOf(before), after: await this.#textOf(now) };
      if (diff.before !== undefined || diff.after !== undefined) yield diff;
    }
  }

  async #textOf(item: Item | undefined): Promise<string | null | undefined> {
    if (!item || item.kind === 'folder') return undefined;
    if (item.kind === 'link') return `link to ${item.target}\n`;
    const bytes = item.kind === 'file' && (await this.#store.load(item.hash));
    return (bytes ? cleanText(bytes) : null) ?? null;
  }

  async #list(options: { signal?: AbortSignal; last?: Listing; endsTurn?: boolean }): Promise<Listing> {
    if (this.#isTooWide)
      throw new LonghaulError('too_large', 'It would have to copy your home folder. Start in a project to have it.');
    this.#store.create();
    const last = options.last ?? this.#store.read<Listing>(LAST_LISTING);
    const listing = await scan(this.root, this.#store, { ...options, last, hidden: this.#state });
    this.#store.write(LAST_LISTING, listing);
    return listing;
  }

  async #close(id: string, { before, ...name }: OpenRecord, until = Infinity): Promise<void> {
    try {
      const changes = changesBetween(before, await this.#list({ last: before, endsTurn: true }));
      for (const change of changes)
        if ((statsOf(join(this.root, change.path))?.ctimeMs ?? 0) > until && change.after?.kind !== 'folder')
          change.late = true;
      if (changes.length) this.#store.write(CLOSED + id, { ...name, changes });
    } finally {
      await this.#store.remove(OPEN + id);
    }
  }

  /** Oldest first. */
  async #records<T extends TurnName>(prefix: string, conversation?: string): Promise<{ name: string; record: T }[]> {
    return (await this.#store.names(prefix)).flatMap((name) => {
      const record = this.#store.read<T>(name);
      return record && (!conversation || record.conversation === conversation) ? { name, record } : [];
    });
  }

  /** Keeps the newest records, as many as fit beside the folder's own copy. The very newest always stays. */
  async prune(now = Date.now()): Promise<void> {
    const itemsOf = ({ items }: Listing) => items.map(([, item]) => item);
    const wanted = new Set<string>();
    const want = (items: (Item | undefined)[]) =>
      items.reduce((bytes, item) => {
        if (item?.kind !== 'file' || wanted.has(item.hash)) return bytes;
        wanted.add(item.hash);
        return bytes + item.size;
      }, 0);

    want(itemsOf(this.#store.read<Listing>(LAST_LISTING) ?? { at: 0, items: [] }));
    const startOf = (name: string) => name.slice(name.indexOf('-'));
    const names = [...(await this.#store.names(OPEN)), ...(await this.#store.names(CLOSED))];
    let bytes = 0;
    for (const [index, name] of names.sort((a, b) => byCodeUnit(startOf(b), startOf(a))).entries()) {
      const record = index < MAX_RECORDS && bytes < MAX_TREE_BYTES && this.#store.read<OpenRecord | ClosedRecord>(name);
      if (!record) await this.#store.remove(name);
      else bytes += want('before' in record ? itemsOf(record.before) : record.changes.map(({ before }) => before));
    }
    await this.#store.sweep(wanted, now);
  }
}
