"""What is particular to Slurm."""

from __future__ import annotations

import re

from .main import describe_status
from .request import Request
from .scheduler import Job, NoAnswer, Scheduler, TaskState, ask

FAILURES = {
    "BOOT_FAIL": "had a node that did not boot",
    "CANCELLED": "was cancelled",
    "DEADLINE": "missed its deadline",
    "NODE_FAIL": "lost its node",
    "OUT_OF_MEMORY": "ran out of memory",
    "PREEMPTED": "was pre-empted",
    "TIMEOUT": "reached its time limit",
}

# The states and reasons of a task that will not start by itself. Holds have many names.
DEAD_END = re.compile(
    r"held|hold|SPECIAL_EXIT|BadConstraints|NeverSatisfied|PartitionTimeLimit|Max\w+PerJob", re.I
)


def task_state(state: str, wait_status: str, reason: str, priority: str = "") -> TaskState:
    if state in FAILURES:
        return TaskState(ended=True, failure=f"{FAILURES[state]} (Slurm says {state})")
    if (state, reason) == ("PENDING", "JobHeldUser"):
        return TaskState(ended=False, held_by_user=True)
    # Whatever the reason, a priority of 0 is a hold.
    if DEAD_END.search(state) or (
        state == "PENDING" and (priority == "0" or DEAD_END.search(reason))
    ):
        why = reason if state == "PENDING" else f"{state}, {reason}"
        return TaskState(ended=True, failure=f"cannot start (Slurm says {why})")
    if state == "FAILED" and wait_status.isdecimal() and (signal := int(wait_status) & 127):
        return TaskState(ended=True, failure=describe_status(128 + signal))
    return TaskState(state in ("COMPLETED", "FAILED"), may_have_succeeded=state == "COMPLETED")


def on_its_cluster(job: Job) -> list[str]:
    return ["-M", job.cluster] if job.cluster else []


class Slurm(Scheduler):
    config_path = "conf/slurm.conf"
    built_in_config = """
        command sbatch --nodes=1 --ntasks-per-node=1
        option time=* --time $0
        option mem=* --mem-per-cpu $0
        option mem=0
        option num_threads=* --cpus-per-task $0
        default gpu=0
        option gpu=0 -p shared
        option gpu=* -p gpu --gres=gpu:$0
    """
    options_without_rules = ("max_jobs_run",)
    task_variable = "SLURM_ARRAY_TASK_ID"
    threads_variable = "SLURM_CPUS_PER_TASK"
    job_pattern = r"^(?:Submitted batch job )?(\d+)\b(?:(?: on cluster |;)(\S+))?"

    def array_flags(self, request: Request, output: str) -> list[str]:
        tasks = f"{request.tasks[0]}-{request.tasks[-1]}"
        if limit := request.count("max_jobs_run"):
            tasks += f"%{limit}"
        return ["--array", tasks, "--open-mode=append", "--output", output.replace("%", "%%")]

    def task_states(self, job: Job) -> dict[int, TaskState]:
        columns = "ArrayTaskID:|,State:|,exit_code:|,Reason:|,PriorityLong:"
        tasks = [*on_its_cluster(job), "--array", "-t", "all", "-j", job.id]
        try:
            listing = ask("squeue", "--noheader", *tasks, "-O", columns)
        except NoAnswer as error:
            if "Invalid job id" in str(error):
                return {}
            raise
        rows = ([field.strip() for field in line.split("|", 4)] for line in listing.splitlines())
        return {int(row[0]): task_state(*row[1:]) for row in rows if row[0].isdecimal()}

    def cancel(self, job: Job) -> None:
        ask("scancel", *on_its_cluster(job), job.id)
