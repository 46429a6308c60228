// Draws the steps as a layered graph. An edge that crosses a layer gets a lane there, so that it runs through no box.
import { clip } from '../../core/index.js';
import { type Html, markup } from '../../report/index.js';
import type { Tone } from './parts.js';

export interface Vertex {
  id: string;
  needs: readonly string[];
  note: string;
  tone: Tone;
}

interface Slot {
  vertex?: Vertex;
  from: Slot[];
  layer: number;
  /** The position of the slot's centre, measured across the direction of flow. */
  across: number;
}

const BOX = { width: 156, height: 48 };
const [GAP, LANE, STRETCH, MARGIN] = [14, 6, 44, 2];
const MAX_LAYERS_SIDEWAYS = 5;
const MAX_LABEL_CHARS = 19;

/** Assigns the vertices to layers, and leaves out each edge that a longer path implies. */
function assignLayers(vertices: readonly Vertex[]): Slot[][] {
  const byId = new Map(vertices.map((vertex) => [vertex.id, vertex]));
  const placed = new Map<string, { slot: Slot; ancestors: Set<string> } | undefined>();
  const layers: Slot[][] = [];
  const add = (layer: number, from: Slot[], vertex?: Vertex) => {
    const slot = { vertex, from, layer, across: 0 };
    layers[layer] = [...(layers[layer] ?? []), slot];
    return slot;
  };
  const place = (id: string) => {
    const vertex = byId.get(id);
    if (!vertex || placed.has(id)) return placed.get(id);
    placed.set(id, undefined);
    const needs = [...new Set(vertex.needs)].flatMap((need) => place(need) ?? []);
    const implied = new Set(needs.flatMap(({ ancestors }) => [...ancestors]));
    const layer = Math.max(-1, ...needs.map(({ slot }) => slot.layer)) + 1;
    const reach = (slot: Slot): Slot => (slot.layer === layer - 1 ? slot : reach(add(slot.layer + 1, [slot])));
    const from = needs.filter(({ slot }) => !implied.has(slot.vertex?.id ?? '')).map(({ slot }) => reach(slot));
    placed.set(id, { slot: add(layer, from, vertex), ancestors: new Set([...implied, ...vertex.needs]) });
    return placed.get(id);
  };
  for (const { id } of vertices) place(id);
  return layers;
}

/** Orders each layer by where its edges come from, and centres it. Returns the breadth of the broadest layer. */
function positionLayers(layers: Slot[][], boxBreadth: number): number {
  const breadthOf = ({ vertex }: Slot) => (vertex ? boxBreadth : LANE);
  const total = (layer: Slot[]) => layer.reduce((sum, slot) => sum + breadthOf(slot) + GAP, -GAP);
  const pull = ({ from }: Slot) => from.reduce((sum, { across }) => sum + across, 0) / (from.length || 1);
  const breadth = Math.max(0, ...layers.map(total));
  for (const layer of layers) {
    let edge = (breadth - total(layer)) / 2;
    for (const slot of layer.sort((a, b) => pull(a) - pull(b))) {
      slot.across = edge + breadthOf(slot) / 2;
      edge += breadthOf(slot) + GAP;
    }
  }
  return breadth;
}

export function renderGraph(vertices: readonly Vertex[]): Html {
  const layers = assignLayers(vertices);
  const sideways = layers.length <= MAX_LAYERS_SIDEWAYS;
  const orient = (along: number, across: number) =>
    sideways ? ([along, across] as const) : ([across, along] as const);
  const [depth, boxBreadth] = orient(BOX.width, BOX.height);
  const startOf = ({ layer }: Slot) => layer * (depth + STRETCH);
  const [width, height] = orient(
    layers.length * (depth + STRETCH) - STRETCH + 2 * MARGIN,
    positionLayers(layers, boxBreadth) + 2 * MARGIN,
  );
  const point = (along: number, across: number) => orient(along, across).join(' ');

  const edge = (from: Slot, to: Slot) => {
    const [start, end] = [startOf(from) + depth, startOf(to)];
    const middle = (start + end) / 2 - 3;
    const curve = `M${point(start, from.across)}C${point(middle, from.across)} ${point(middle, to.across)} ${point(end - 7, to.across)}`;
    return markup`<path class="edge" d="${curve}L${point(to.vertex ? end - 5 : end + depth, to.across)}"/>`;
  };
  const box = (slot: Slot) => {
    if (!slot.vertex) return false;
    const { id, note, tone } = slot.vertex;
    const start = startOf(slot);
    const [x, y] = orient(start, slot.across - boxBreadth / 2);
    const arrow = `M${point(start - 1, slot.across)}L${point(start - 8, slot.across - 4)}L${point(start - 8, slot.across + 4)}Z`;
    return markup`${slot.from.length > 0 && markup`<path class="arrow" d="${arrow}"/>`}<a href="#step-${id}" class="${tone}"><title>${id}: ${note}</title>
      <rect x="${x}" y="${y}" width="${BOX.width}" height="${BOX.height}" rx="7"/>
      <text x="${x + 11}" y="${y + 20}">${clip(id, MAX_LABEL_CHARS)}</text><text class="note" x="${x + 11}" y="${y + 37}">${note}</text></a>`;
  };
  const slots = layers.flat();
  return markup`<div class="scroll"><svg class="graph" width="${width}" height="${height}" viewBox="${-MARGIN} ${-MARGIN} ${width} ${height}" role="group" aria-label="The steps, and which depends on which">
    ${slots.map((slot) => slot.from.map((from) => edge(from, slot)))}${slots.map(box)}</svg></div>`;
}
