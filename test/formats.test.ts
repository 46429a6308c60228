import { join } from 'node:path';
import Libsql from 'libsql';
import { formatTests } from './formats.js';

formatTests('test/formats', (dump, folder) => {
  const journal = join(folder, 'old.db');
  const db = new Libsql(journal);
  db.exec(dump);
  db.close();
  return journal;
});
