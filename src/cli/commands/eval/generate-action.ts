// Runs `longhaul eval generate`, and prints its result.
import { relative } from 'node:path';
import { clip, counted, dollars, printable } from '../../../core/index.js';
import { type Generated, type GenerateEvent, generateCase } from '../../../improve/generate/index.js';
import { EXIT } from '../../flags.js';
import { abortOnSignals } from '../../reporting.js';
import { openRuntime } from '../../settings/open-runtime.js';
import { jsonLine, print, say } from '../../terminal/output.js';
import type { GenerateFlags } from './flags.js';

const ENDINGS: Record<Generated['outcome'], [code: number, verdict: string, next?: string]> = {
  certified: [EXIT.succeeded, 'Certified'],
  uncertified: [EXIT.failed, 'No draft was certified', 'Go on with a higher --drafts, or start afresh with --about.'],
  failed: [EXIT.failed, 'Failed', 'Run the same command to go on.'],
  exhausted: [EXIT.exhausted, 'Stopped at a limit', 'Go on with a higher --max-cost.'],
  interrupted: [EXIT.interrupted, 'Interrupted', 'Run the same command to go on.'],
};

function eventLine(event: GenerateEvent): string {
  if (event.type === 'fetched') return `fetched ${counted(event.files, 'file')}; the author is at work`;
  return `draft ${event.draft}: ${event.type === 'drafted' ? 'certifying' : clip(event.objection, 200)}`;
}

export async function runGenerate(target: string, flags: GenerateFlags): Promise<number> {
  const { out, name, about, drafts, baselineModel, maxCost, settings, allowEffects } = flags;
  const signal = abortOnSignals();
  const { close, options } = await openRuntime({ settings, sandbox: true });
  const result = await generateCase(
    { target, out, name, about, drafts, baselineModel, model: flags.model || undefined },
    { runtime: options, maxCostUsd: maxCost, allowEffects, signal, onEvent: (event) => say(`· ${eventLine(event)}`) },
  ).finally(() => close());

  const [code, verdict, next] = ENDINGS[result.outcome];
  const path = result.path && relative('.', result.path);
  if (flags.json) print(jsonLine(result));
  else if (path) print(`${printable(path)}\n`);
  if (result.error) say(`longhaul: ${result.error.message}`);
  say(`${verdict} · ${dollars(result.costUsd)}`);
  say(next ? `Nothing was written. ${next}` : `Read it, then run it with: longhaul eval ${path}`);
  return code;
}
