# Twelve small jobs that need only Node. An agent sees a case's task.md and files/, and never its grader/ or solution/.
name: coding
budget: { maxCostUsd: 1, maxRounds: 30, maxSeconds: 600 }
graders:
  # The last line shows that the checks ran to their end, which an exit code of 0 does not.
  - command: node check.mjs | tail -n 1 | grep -qx 'All checks passed'
    timeoutSecs: 30
