import { PAGE_STYLE } from '../../report/index.js';

export const STYLE = `${PAGE_STYLE}
.scatter { display: block; width: calc(100% - 72px); margin: 0 24px 0 48px; overflow: visible; }
.crowded { min-width: 640px; }
.whisker { stroke: var(--other); stroke-width: 1.5; opacity: 0.6; }
.front { stroke: var(--link); stroke-width: 1.5; stroke-dasharray: 4 4; }
.point, .rank { --fill: var(--panel); --edge: var(--other); --digits: var(--ink); }
.best { --fill: var(--link); --edge: var(--link); --digits: var(--page); }
.baseline { --edge: var(--written); }
.point { overflow: visible; fill: var(--fill); stroke: var(--edge); cursor: default; }
.point.baseline { stroke-width: 3; }
.chart .point text { fill: var(--digits); stroke: none; font-size: 11px; font-weight: 600; }
.rank { display: inline-block; width: 12px; height: 12px; margin-right: 6px; border: 2px solid var(--edge); border-radius: 50%; background: var(--fill); vertical-align: -1px; }
.name { min-width: 11em; overflow-wrap: anywhere; }
.name small { display: block; color: var(--quiet); }
.warning, .name .warning { color: var(--warn); }
#ranking td:last-child { white-space: nowrap; }
#cases table { width: auto; }
#cases .number { width: auto; padding: 2px; text-align: center; }
.score { display: block; width: 36px; border-radius: 4px; font-size: 12px; line-height: 24px; }
.score.all { background: color-mix(in srgb, var(--good) 22%, transparent); }
.score.some { background: color-mix(in srgb, var(--warn) 22%, transparent); }
.score.none { background: color-mix(in srgb, var(--bad) 22%, transparent); }
`;
