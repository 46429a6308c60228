# Twelve small jobs that need only Node. An agent sees a case's task.md and files/, and never its grader/ or solution/.
name: coding
budget: { maxCostUsd: 1, maxRounds: 30, maxSeconds: 600 }
graders:
  # The agent's code runs inside the checks, so an exit code of 0 or a fixed last line would not show that they ran to
  # their end. A word that is new each time does.
  - command: word=$(node -p 'crypto.randomUUID()') && echo "$word" | node run-checks.mjs | grep -qF "$word"
    timeoutSecs: 30
    files:
      run-checks.mjs: |
        import assert from 'node:assert/strict';
        import { readFileSync } from 'node:fs';

        const word = readFileSync(0, 'utf8');
        Object.freeze(assert);
        try {
          await import('./check.mjs');
          console.log(word);
        } catch (error) {
          // The cause comes last, where a progress line looks for it.
          console.error(error, '\nFailed:', String(error).replace(/\s+/g, ' ').slice(0, 130));
          process.exit(1);
        }
