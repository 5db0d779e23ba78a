"""What is particular to Slurm."""

from __future__ import annotations

from .main import describe_status
from .request import Request
from .scheduler import NoAnswer, Scheduler, TaskState, ask

FAILURES = {
    "BOOT_FAIL": "had a node that did not boot",
    "CANCELLED": "was cancelled",
    "DEADLINE": "missed its deadline",
    "NODE_FAIL": "lost its node",
    "OUT_OF_MEMORY": "ran out of memory",
    "PREEMPTED": "was pre-empted",
    "TIMEOUT": "reached its time limit",
}

# Why a task may be pending for ever.
DEAD_ENDS = ("BadConstraints", "DependencyNeverSatisfied", "launch failed requeued held")


def task_state(state: str, wait_status: str, reason: str) -> TaskState:
    if state in FAILURES:
        return TaskState(ended=True, failure=f"{FAILURES[state]} (Slurm says {state})")
    if state == "PENDING" and reason in DEAD_ENDS:
        return TaskState(ended=True, failure=f"cannot start (Slurm says {reason})")
    if state == "FAILED" and wait_status.isdecimal() and (signal := int(wait_status) & 127):
        return TaskState(ended=True, failure=describe_status(128 + signal))
    return TaskState(state in ("COMPLETED", "FAILED"), may_have_succeeded=state == "COMPLETED")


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
    job_id_pattern = r"^(?:Submitted batch job )?(\d+)\b"
    cancel_program = "scancel"

    def array_flags(self, request: Request, output: str) -> list[str]:
        tasks = f"{request.tasks[0]}-{request.tasks[-1]}"
        if limit := request.count("max_jobs_run"):
            tasks += f"%{limit}"
        return ["--array", tasks, "--open-mode=append", "--output", output.replace("%", "%%")]

    def task_states(self, job: str) -> dict[int, TaskState]:
        columns = "ArrayTaskID:|,State:|,exit_code:|,Reason:"
        try:
            listing = ask("squeue", "--noheader", "--array", "-t", "all", "-j", job, "-O", columns)
        except NoAnswer as error:
            if "Invalid job id" in str(error):
                return {}
            raise
        rows = ([field.strip() for field in line.split("|", 3)] for line in listing.splitlines())
        return {int(row[0]): task_state(*row[1:]) for row in rows if row[0].isdecimal()}
