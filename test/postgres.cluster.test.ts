import { behavesAsAJournal } from '../src/journal/suite.fixture.js';
import { usePostgres } from './postgres.js';

const { database } = usePostgres();

behavesAsAJournal(database);
