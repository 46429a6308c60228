// Runs one program in QuickJS, on a thread that the runtime can end whatever the program is doing.
// Only JSON text crosses into the interpreter or out of it, so the program never holds an object of Node's.
import { parentPort, workerData } from 'node:worker_threads';
import variant from '@jitl/quickjs-wasmfile-release-sync';
import { newQuickJSWASMModuleFromVariant, newVariant } from 'quickjs-emscripten-core';
import { transform } from 'sucrase';

/** @typedef {import('./quickjs.js').Report} Report */
/** @typedef {import('./quickjs.js').Answer} Answer */

const STACK_BYTES = 256 * 1024;
const PAGES_IN_MB = 16;
/** At most this many calls are sent at once, so that results cannot pile up faster than the program takes them. */
const MAX_IN_FLIGHT = 16;

const { code, tools, memoryMb, maxLogLines, maxChars } = /** @type {import('./quickjs.js').Job} */ (workerData);

/** @param {Report} report */
const send = (report) => parentPort?.postMessage(report);

/** @param {Report} report @returns {never} */
function finish(report) {
  send(report);
  process.exit(); // ends this thread alone
}

/**
 * This function's source is evaluated inside QuickJS, so it can use nothing around it.
 * @param {(kind: string, json: string, name?: string) => number} tell
 * @param {string} names
 * @param {() => Promise<unknown>} body
 */
function guest(tell, names, body) {
  const { stringify, parse } = JSON;
  /** @type {Map<number, {resolve(value: unknown): void, reject(error: unknown): void, error: Error}>} */
  const waiting = new Map();
  /** What JSON would silently turn into `{}`, or refuse. @param {string} _ @param {unknown} value */
  function plain(_, value) {
    if (value instanceof Map) return Object.fromEntries(value);
    if (value instanceof Set) return [...value];
    if (value instanceof Promise) return '[a promise that was not awaited]';
    return value instanceof Error || typeof value === 'bigint' ? String(value) : value;
  }
  /** @param {unknown} value */
  const show = (value) =>
    typeof value === 'string' || value instanceof Error ? String(value) : (stringify(value, plain) ?? typeof value);
  /** @param {unknown[]} values */
  const log = (...values) => void tell('log', stringify(values.map(show).join(' ')));
  /** @param {string} name */
  const method =
    (name) =>
    (input = {}) =>
      new Promise((resolve, reject) => {
        // The error is created now, so that its stack names the line of the call.
        waiting.set(tell('call', stringify(input) ?? 'null', name), { resolve, reject, error: new Error() });
      });
  Object.assign(globalThis, {
    api: Object.fromEntries(parse(names).map((/** @type {string} */ name) => [name, method(name)])),
    console: { log, info: log, warn: log, error: log, debug: log },
  });

  body()
    .then((value) => tell('returned', stringify({ value }, plain)))
    .catch((error) => tell('threw', stringify({ message: show(error), stack: String(error?.stack) })));

  return (/** @type {string} */ json) => {
    const { id, value, failure } = parse(json);
    const call = waiting.get(id);
    waiting.delete(id);
    if (failure) call?.reject(Object.assign(call.error, failure));
    else call?.resolve(value);
  };
}

/** QuickJS's own limit misses some allocations, so it gets a memory that cannot grow. Untouched pages cost nothing. */
function fixedMemory() {
  const pages = memoryMb * PAGES_IN_MB;
  const memory = new (Reflect.get(globalThis, 'WebAssembly').Memory)({ initial: pages, maximum: pages });
  memory.grow = () => finish({ type: 'out_of_memory' });
  return memory;
}

// The package's types describe its CommonJS build, whose default export lies one level deeper.
const build = /** @type {import('quickjs-emscripten-core').QuickJSSyncVariant} */ (/** @type {unknown} */ (variant));
const quickJs = await newQuickJSWASMModuleFromVariant(newVariant(build, { wasmMemory: fixedMemory() }));
const runtime = quickJs.newRuntime({ maxStackSizeBytes: STACK_BYTES });
const vm = runtime.newContext();

/** @type {Extract<Report, {type: 'call'}>[]} */
const queue = [];
const count = { calls: 0, inFlight: 0, queuedChars: 0, logLines: 0, logChars: 0 };
/** @type {Report | undefined} */
let ending;

/** @param {{message: string, stack?: string}} error @returns {Report} */
function thrown({ message, stack = '' }) {
  const line = Number(/program\.js:(\d+)/.exec(stack)?.[1]);
  return { type: 'threw', message: message.slice(0, maxChars), line: line || undefined };
}

/** @param {string} kind @param {string} json @param {string} name */
function onGuestMessage(kind, json, name) {
  if (kind === 'call') {
    queue.push({ type: 'call', id: ++count.calls, name, json });
    if ((count.queuedChars += json.length + 100) > memoryMb * 2 ** 19) finish({ type: 'out_of_memory' });
  } else if (kind === 'log') {
    // The first line over a limit is still sent, so that the runtime can tell that the log was cut.
    if (count.logLines++ > maxLogLines || count.logChars > maxChars) return;
    const line = String(JSON.parse(json)).slice(0, maxChars + 1);
    count.logChars += line.length;
    send({ type: 'log', line });
  } else {
    ending = kind === 'returned' ? { type: 'returned', json } : thrown(JSON.parse(json));
  }
}

/** @param {ReturnType<typeof vm.evalCode>} result */
function unwrap(result) {
  if (!result.error) return result.value;
  const error = vm.dump(result.error);
  return finish(thrown({ message: `${error?.name}: ${error?.message}`, stack: error?.stack }));
}

/** Runs the program until it has to wait. The thread ends once the program and all of its calls have ended. */
function advance() {
  runtime.executePendingJobs().dispose();
  for (const call of queue.splice(0, MAX_IN_FLIGHT - count.inFlight)) {
    count.inFlight++;
    count.queuedChars -= call.json.length + 100;
    send(call);
  }
  if (count.inFlight === 0) finish(ending ?? thrown({ message: 'It waits for a promise that nothing will settle.' }));
}

/** Strips the program's types. Line numbers stay the same, because the wrapper adds no line before the code. */
function compile() {
  try {
    const source = `(async () => {${code}\n})`;
    return transform(source, { transforms: ['typescript'], disableESTransforms: true, keepUnusedImports: true }).code;
  } catch (error) {
    const { name, message, loc } = /** @type {Error & {loc?: {line: number}}} */ (error);
    return finish({ type: 'threw', message: `${name}: ${message.replace(/ \(\d+:\d+\)$/, '')}`, line: loc?.line });
  }
}

function start() {
  const tell = vm.newFunction('tell', (...handles) => {
    const [kind = '', json = '', name = ''] = handles.map((handle) => vm.getString(handle));
    onGuestMessage(kind, json, name);
    return vm.newNumber(count.calls);
  });
  const body = unwrap(vm.evalCode(compile(), 'program.js', { type: 'global' }));
  const setUp = unwrap(vm.evalCode(`(${guest.toString()})`, 'api.js', { type: 'global' }));
  const deliver = unwrap(vm.callFunction(setUp, vm.undefined, tell, vm.newString(JSON.stringify(tools)), body));

  parentPort?.on('message', (/** @type {Answer} */ answer) => {
    count.inFlight--;
    if (ending?.type !== 'threw')
      vm.newString(JSON.stringify(answer)).consume((json) => unwrap(vm.callFunction(deliver, vm.undefined, json)));
    advance();
  });
  advance();
}

// The program waits for the runtime to start its timer, so that loading does not count as computing.
parentPort?.once('message', start);
send({ type: 'ready' });
