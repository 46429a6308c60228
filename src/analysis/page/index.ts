import { join } from 'node:path';
import { writeAtomically } from '../../workspace/index.js';
import type { AnalysisRecord } from '../pipeline/record.js';
import { renderReport } from './page.js';
import { readReportData } from './report-data.js';

/** Writes DIR/report.html from whatever the analysis has so far, and returns its path. */
export async function writeReport(dir: string, record: AnalysisRecord): Promise<string> {
  const path = join(dir, 'report.html');
  await writeAtomically(path, renderReport(await readReportData(dir, record)));
  return path;
}
