// What the runtime says to leads and workers.

export const FORKED =
  'You are a fork of the agent that made this call, and that agent goes on without you. Do only the task that follows.';

export const LEAD_ENDED_EARLY = 'Its lead stopped short. Spawn the same key to resume it.';

export const fromLead = (text: string): string => `Your lead says: ${text}`;

export const AUTHORING_SKILL = `---
name: authoring-profiles
description: How to write a worker's profile, task, budget and check for spawn_worker.
---

# Writing a worker

A worker costs a context of its own. Spawn one for work that is independent of yours, that would fill your context with
text you will not need again, or that deserves a fresh pair of eyes. Do small things yourself.

## The profile says what the worker is

    {
      "name": "reviewer",
      "prompt": { "instructions": "Review for defects, worst first. Give file and line. Do not restyle." },
      "tools": { "execute_command": false, "report_finding": true, "ask_parent": true },
      "model": { "reasoningEffort": "high" }
    }

- Workers with the same profile share its cached prompt. So keep the profile general, give the same one to every worker of
  a kind, and put paths, names and all else that differs in the task.
- \`prompt.instructions\` adds to the usual system prompt; \`prompt.systemPrompt\` replaces it.
- \`tools\` maps names to true or false, over the usual file and command tools. Withhold what the job does not need.
  \`report_finding\`, \`ask_parent\` and \`submit_result\` are always yours to grant. A worker that is to lead others needs
  \`spawn_worker\` and \`await_event\`, and \`answer_question\` if they may ask.
- \`permissions\` narrows further, as in \`{"write_file": {"test/**": "deny"}}\`. Yours apply as well.
- \`resources.skills\` takes \`{"kind": "inline", "name", "content"}\`, for know-how that it may or may not need.
- It cannot have a tool or model that you lack, nor files, hooks, MCP servers or subagents of its own.

## The spawn says what it is to do

- **task**: it has seen nothing of your conversation. Give the goal, what you already know, the files that are its own,
  what is out of bounds, and what its answer must contain.
- **workspace**: \`read-only\` to investigate. \`isolated\` to change files beside other workers; read its patch, then apply
  it. \`shared\` only when no two workers touch one file.
- **check**: a command that passes only if the job is done. Without one, its word is all that you have.
- **key**: a short name for the job. If a worker is exhausted, blocked or cancelled, spawn the same key, profile and task
  again, with a larger budget if need be, and it goes on from where it stopped.
- **budget**: it is set aside from yours until the worker ends, so leave enough to finish. Without one the worker draws on
  yours as it goes.
- **continuity**: \`resume\` gives a follow-up to the last worker of that name, which still knows all that it learned.
  \`fork\` starts a copy of you, for when the briefing would be most of your context.
`;
