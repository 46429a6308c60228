"""Drives an upstream optimiser. Every measurement and every model request goes back to Longhaul as a line of JSON.

The job is the first line of stdin. Whatever the optimiser prints goes to stderr.
"""

import json
import os
import random
import sys
import threading

_out = os.fdopen(os.dup(1), "w", encoding="utf-8")
os.dup2(2, 1)
_turn = threading.Lock()


def send(**message):
    _out.write(json.dumps(message) + "\n")
    _out.flush()


def receive():
    line = sys.stdin.buffer.readline()
    if not line:
        os._exit(1)  # Longhaul has gone. Both optimisers would catch an exception and carry on.
    return json.loads(line)


def call(**message):
    with _turn:
        send(**message)
        return receive()


def measure(candidate, cases):
    return call(type="measure", candidate=candidate, cases=list(cases))


def ask(prompt, system=""):
    return call(type="ask", prompt=prompt, system=system)


def run_gepa(job):
    import gepa
    from gepa.core.adapter import EvaluationBatch
    from gepa.utils import MaxCandidateProposalsStopper

    tasks = {case["id"]: case["task"] for case in job["train"]}

    class Adapter:
        propose_new_texts = None

        def evaluate(self, batch, candidate, capture_traces=False):
            trials = measure(candidate["text"], batch)
            return EvaluationBatch(
                outputs=[trial.get("answer", "") for trial in trials],
                scores=[trial["score"] for trial in trials],
                trajectories=trials if capture_traces else None,
            )

        def make_reflective_dataset(self, candidate, eval_batch, components_to_update):
            records = [
                {
                    "Inputs": tasks[trial["case"]],
                    "Generated Outputs": trial["answer"],
                    "Feedback": f"Score {trial['score']:.2f} of 1. {trial['feedback']}",
                }
                for trial in eval_batch.trajectories
            ]
            return {"text": records}

    result = gepa.optimize(
        seed_candidate={"text": job["current"]},
        trainset=list(tasks),
        valset=job["selection"],
        adapter=Adapter(),
        reflection_lm=ask,
        reflection_minibatch_size=job["batch"],
        stop_callbacks=MaxCandidateProposalsStopper(job["steps"]),
        seed=job["seed"],
    )
    return [candidate["text"] for candidate in result.candidates]


def run_skillopt(job):
    import skillopt.prompts
    from skillopt.engine.trainer import ReflACTTrainer
    from skillopt.envs.base import EnvAdapter
    from skillopt.model import azure_openai

    # Each stage of the optimiser ends in this function of its default backend.
    azure_openai.chat_optimizer = lambda system, user, **_: (ask(user, system), {})
    for name, text in job["prompts"].items():
        path = os.path.join(skillopt.prompts._PROMPTS_DIR, f"{name}.md")
        if not os.path.isfile(path):
            skillopt.prompts._cache[path] = text

    tasks = {case["id"]: case["task"] for case in job["train"]}
    finalists = []

    class Adapter(EnvAdapter):
        # One worker keeps the order of requests, and so their keys, the same when the search resumes.
        analyst_workers = 1
        failure_only = False
        minibatch_size = 8
        edit_budget = 4

        def get_task_types(self):
            return ["task"]

        def build_train_env(self, batch_size, seed, **_):
            return random.Random(seed).sample(list(tasks), batch_size)

        def build_eval_env(self, env_num, split, seed, **_):
            return job["selection"]

        def rollout(self, env_manager, skill_content, out_dir, **_):
            if env_manager is job["selection"]:
                finalists.append(skill_content)
            return [self.result(str(n), trial, out_dir) for n, trial in enumerate(measure(skill_content, env_manager))]

        def result(self, name, trial, out_dir):
            """`name` becomes a folder, which a case's own id is not fit for."""
            passed, feedback = trial["score"] >= 1, trial.get("feedback", "")
            folder = os.path.join(out_dir, "predictions", name)
            os.makedirs(folder, exist_ok=True)
            with open(os.path.join(folder, "conversation.json"), "w") as file:
                json.dump([{"content": trial.get("answer", "")}, {"role": "system", "content": feedback}], file)
            return {
                "id": name,
                "hard": int(passed),
                "soft": trial["score"],
                "task_type": "task",
                "task_description": tasks.get(trial["case"], ""),
                "fail_reason": "" if passed else feedback,
            }

    with open("skill.md", "w") as file:
        file.write(job["current"])
    config = {
        "out_root": "run",
        "skill_init": "skill.md",
        "optimizer_model": "longhaul",
        "target_model": "longhaul",
        "seed": job["seed"],
        "num_epochs": 1,
        "train_size": job["steps"] * job["batch"],
        "batch_size": job["batch"],
        "accumulation": 1,
        "merge_batch_size": 8,
        "analyst_workers": Adapter.analyst_workers,
        "edit_budget": Adapter.edit_budget,
        "gate_metric": "soft",
        "sel_env_num": len(job["selection"]),
        "eval_test": False,
    }
    ReflACTTrainer(config, Adapter()).train()
    return finalists


def refuse_network(event, _arguments):
    """For searches without a sandbox, where nothing else would."""
    if event in ("socket.connect", "socket.sendto", "socket.getaddrinfo"):
        raise PermissionError("An optimiser may not use the network.")


def main():
    job = receive()
    os.chdir(job["folder"])
    sys.addaudithook(refuse_network)
    send(type="done", finalists={"gepa": run_gepa, "skillopt": run_skillopt}[job["package"]](job))


if __name__ == "__main__":
    main()
