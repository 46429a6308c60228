// The cluster benchmark: one team on 1, 2 and 4 worker processes, what a round writes, and how long a takeover takes.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import { markdownTable, shown } from '../figures.mjs';
import { cpuTimes, residentMb } from './processes.mjs';
import { onCluster } from './stage.mjs';

const LATENCY_MS = 200;
const PROCESSES = [1, 2, 4];
const SLOTS = [1, 16];
const CROWD = 500;
const WAIT_SECS = 20;

/** A task is its number of rounds, or a command. */
async function script({ messages }) {
  const task = messages[0].text.split('\n').at(-1);
  const round = messages.filter(({ role }) => role === 'assistant').length + 1;
  await sleep(LATENCY_MS);
  const call = (name, input) => ({ calls: [{ name, input }] });
  if (task.startsWith('$')) return round === 1 ? call('execute_command', { command: task.slice(1) }) : 'Done.';
  return round < Number(task) ? call('file_stat', { path: `file-${round}` }) : 'Done.';
}

const cpuSince = (before, workers, divisor) =>
  Object.fromEntries(Object.entries(cpuTimes(workers)).map(([name, ms]) => [name, (ms - before[name]) / divisor]));

const throughput = (model, processes, slots) =>
  onCluster({ script, model, processes, slots }, async ({ team, workers }) => {
    const count = Math.min(300, 40 * processes * slots);
    await team(2 * processes * slots, '1');
    const [began, before] = [performance.now(), cpuTimes(workers)];
    await team(count, '1');
    const rate = count / ((performance.now() - began) / 1000);
    return { slots, processes, rate, cpuMs: cpuSince(before, workers, count) };
  });

/** By the difference between agents of one round and of eleven, one at a time so that no two writes share a notice. */
const writes = (model) =>
  onCluster({ script, model, processes: 1, slots: 1 }, async ({ team, env }) => {
    const client = new pg.Client(env.LONGHAUL_DATABASE_URL);
    await client.connect();
    const SQL = `SELECT (SELECT count(*) FROM longhaul.entries)::float8 AS entries,
      pg_snapshot_xmax(pg_current_snapshot())::text::float8 AS transactions,
      (pg_current_wal_lsn() - '0/0')::float8 / 1000 AS logKb`;
    const standing = async () => Object.values((await client.query(SQL)).rows[0]);
    async function each(rounds, count = 20) {
      const before = await standing();
      await team(count, String(rounds));
      return (await standing()).map((value, index) => (value - before[index]) / count);
    }
    await team(1, '1');
    const [one, eleven] = [await each(1), await each(11)];
    await client.end();
    const round = eleven.map((value, index) => (value - one[index]) / 10);
    return { round, assignment: one.map((value, index) => value - round[index]) };
  });

const takeover = (model, signal) =>
  onCluster({ script, model, processes: 2, slots: 1 }, async ({ team, workers, home }) => {
    const mark = join(home, 'mark');
    const ended = team(1, `$echo $WORKER > ${mark}; sleep 60`, 'shared');
    while (!existsSync(mark) || !readFileSync(mark, 'utf8')) await sleep(20);
    const struck = performance.now();
    workers[Number(readFileSync(mark, 'utf8'))].kill(signal);
    await ended;
    return (performance.now() - struck - LATENCY_MS) / 1000;
  });

/** What agents cost while they only wait for the model. */
function crowd(model) {
  const waiting = [];
  let release;
  const released = new Promise((resolve) => (release = resolve));
  const held = (request) => (request.messages[0].text.endsWith('wait') ? waiting.push(1) && released : script(request));
  return onCluster({ script: held, model, processes: 1, slots: CROWD }, async ({ team, workers }) => {
    const [{ pid }] = workers;
    await team(20, '1');
    const idleMb = residentMb(pid);
    const ended = team(CROWD, 'wait');
    while (waiting.length < CROWD) await sleep(100);
    const before = cpuTimes(workers);
    await sleep(1000 * WAIT_SECS);
    const [crowdedMb, cpuMs] = [residentMb(pid), cpuSince(before, workers, WAIT_SECS)];
    release('Done.');
    await ended;
    return { idleMb, crowdedMb, cpuMs };
  });
}

/** A run takes minutes, so each part says when it is over. */
async function part(name, measuring) {
  const figures = await measuring;
  console.error(`Measured: ${name}`);
  return figures;
}

const listed = (times) =>
  Object.entries(times)
    .map(([name, ms]) => `${name} ${shown(ms, 1)} ms`)
    .join(', ');

export async function run({ model }) {
  const rates = [];
  for (const slots of SLOTS)
    for (const processes of PROCESSES)
      rates.push(await part(`${processes} x ${slots} slots`, throughput(model, processes, slots)));
  const figures = {
    rates,
    writes: await part('writes', writes(model)),
    takeoverSecs: {
      killed: await part('SIGKILL', takeover(model, 'SIGKILL')),
      paused: await part('SIGSTOP', takeover(model, 'SIGSTOP')),
    },
    crowd: await part('a crowd', crowd(model)),
  };
  const { takeoverSecs, crowd: resident } = figures;
  const markdown = [
    markdownTable(
      ['Assignments a second', ...PROCESSES.map((count) => `${count} ${count === 1 ? 'process' : 'processes'}`)],
      SLOTS.map((slots) => [
        `${slots} ${slots === 1 ? 'slot' : 'slots'} each`,
        ...rates.filter((each) => each.slots === slots).map(({ rate }) => shown(rate, 1)),
      ]),
      1,
    ),
    markdownTable(
      ['Database writes', 'Entries', 'Transactions', 'Log, KB'],
      [
        ['A round with one call', ...figures.writes.round.map((value) => shown(value, 1))],
        ['An assignment, besides', ...figures.writes.assignment.map((value) => shown(value, 1))],
      ],
      1,
    ),
    `CPU time an assignment in the last of those runs: ${listed(rates.at(-1).cpuMs)}.`,
    `Takeover: ${shown(takeoverSecs.killed, 1)} s after SIGKILL, ${shown(takeoverSecs.paused, 1)} s after SIGSTOP.`,
    `A worker process: ${shown(resident.idleMb)} MB idle, ${shown(resident.crowdedMb)} MB with ${CROWD} requests in flight.`,
    `CPU time a second while those wait: ${listed(resident.cpuMs)}.`,
  ].join('\n\n');
  return { figures, markdown, problems: [] };
}
