// Exports the records as one W3C PROV-JSON document. Files are entities, executions of scripts are activities that
// follow the script as their plan, and interpreters are software agents.
import type { FileVersion, ListedFile, StepRecord } from './records.js';

type Attributes = Record<string, unknown>;

const PREFIXES = {
  longhaul: 'urn:longhaul:terms:',
  file: 'urn:longhaul:file:',
  run: 'urn:longhaul:run:',
  software: 'urn:longhaul:software:',
};

const qualified = (name: string) => ({ $: name, type: 'prov:QUALIFIED_NAME' });
/** Escapes text for use as the local part of a name in PROV-N and in RDF. */
const escaped = (text: string) =>
  encodeURIComponent(text.toWellFormed())
    .replace(/[!'()*~]|\.$/g, (char) => `%${char.charCodeAt(0).toString(16).toUpperCase()}`)
    .replaceAll('%2F', '/');

class Document {
  readonly sections: Record<string, Record<string, Attributes>> = {};
  #relations = 0;

  add(section: string, id: string, attributes: Attributes): string {
    const records = this.sections[section] ?? {};
    records[id] = { ...records[id], ...attributes };
    this.sections[section] = records;
    return id;
  }

  relate(section: string, ends: Attributes): void {
    const attributes = Object.entries(ends).map(([name, value]) => [`prov:${name}`, value]);
    this.add(section, `_:r${++this.#relations}`, Object.fromEntries(attributes));
  }

  /** Each version of a file is an entity of its own. */
  file({ path, sha256, bytes }: FileVersion & { bytes?: number }, type?: string): string {
    return this.add('entity', `file:${sha256.slice(0, 16)}/${escaped(path)}`, {
      'prov:label': path,
      'prov:location': path,
      'longhaul:sha256': sha256,
      ...(bytes !== undefined && { 'longhaul:bytes': bytes }),
      ...(type && { 'prov:type': qualified(type) }),
    });
  }

  software(section: string, type: string, id: string, { name, version }: { name: string; version?: string }): string {
    return this.add(section, `software:${escaped(version ? `${id}/${version}` : id)}`, {
      'prov:type': qualified(type),
      'prov:label': name,
      'longhaul:version': version,
    });
  }
}

function addStep(document: Document, record: StepRecord): void {
  const step = document.add('activity', `run:${escaped(record.step)}`, {
    'prov:type': qualified('longhaul:Step'),
    'prov:label': record.step,
    'longhaul:inputs': record.inputs,
  });
  for (const earlier of record.dependsOn)
    document.relate('wasInformedBy', { informed: step, informant: `run:${escaped(earlier)}` });
  for (const read of record.reads) document.relate('used', { activity: step, entity: document.file(read) });

  for (const [index, { script, interpreter, packages, reads, command }] of record.runs.entries()) {
    const { command: line, cwd, startedAt, endedAt } = record.commands[command] ?? {};
    const activity = document.add('activity', `${step}/${index + 1}`, {
      'prov:type': qualified('longhaul:Execution'),
      'prov:startTime': startedAt,
      'prov:endTime': endedAt,
      'longhaul:command': line,
      'longhaul:cwd': cwd,
      'longhaul:inputs': record.inputs,
    });
    const plan = document.file(script, 'prov:Plan');
    const agent = document.software('agent', 'prov:SoftwareAgent', interpreter.name, interpreter);
    document.relate('wasStartedBy', { activity, starter: step });
    document.relate('wasAssociatedWith', { activity, agent, plan });
    const libraries = packages.map((one) =>
      document.software('entity', 'longhaul:Package', `${one.language}/${one.name}`, one),
    );
    for (const entity of [plan, ...reads.map((read) => document.file(read)), ...libraries])
      document.relate('used', { activity, entity });
  }
  for (const output of record.outputs) {
    const entity = document.file(output, output.run === undefined ? 'longhaul:Memo' : 'longhaul:Output');
    document.relate('wasGeneratedBy', {
      entity,
      activity: output.run === undefined ? step : `${step}/${output.run + 1}`,
    });
  }
}

export function provDocument(inputs: readonly ListedFile[], records: readonly StepRecord[]): object {
  const document = new Document();
  for (const input of inputs) document.file(input, 'longhaul:Input');
  for (const record of records) addStep(document, record);
  return { prefix: PREFIXES, ...document.sections };
}
