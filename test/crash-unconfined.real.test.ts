import { crashTests } from './crashes.js';

crashTests(['--no-sandbox']);
