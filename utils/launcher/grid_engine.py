"""What is particular to Grid Engine."""

from __future__ import annotations

import os
import re
from xml.etree import ElementTree

from .request import Request
from .scheduler import Job, NoAnswer, Scheduler, TaskState, ask


class GridEngine(Scheduler):
    config_path = "conf/queue.conf"
    built_in_config = """
        command qsub -v PATH -cwd -S /bin/bash -j y
        option mem=* -l mem_free=$0,ram_free=$0
        option mem=0
        option num_threads=* -pe smp $0
        option num_threads=1
        option max_jobs_run=* -tc $0
        default gpu=0
        option gpu=0
        option gpu=* -l gpu=$0 -q '*.q'
    """
    task_variable = "SGE_TASK_ID"
    threads_variable = "NSLOTS"
    job_pattern = r"^(?:Your job\S* )?(\d+)\b"

    def array_flags(self, request: Request, output: str) -> list[str]:
        # qsub has no way to take these characters literally.
        output = os.devnull if re.search(r"[\s,:$]", output) else output
        return ["-t", f"{request.tasks[0]}:{request.tasks[-1]}", "-o", output, "-e", output]

    def task_states(self, job: Job) -> dict[int, TaskState]:
        try:
            listing = ElementTree.fromstring(ask("qstat", "-xml", "-g", "d"))
        except ElementTree.ParseError as error:
            raise NoAnswer(f"qstat: {error}") from error
        states = {}
        failure = ""
        for entry in listing.iter("job_list"):
            task = entry.findtext("tasks", "")
            if entry.findtext("JB_job_number") != job.id or not task.isdecimal():
                continue
            if "E" in entry.findtext("state", ""):  # it would wait for an administrator
                failure = failure or self._why_it_cannot_start(job.id)
                states[int(task)] = TaskState(ended=True, failure=failure)
            else:
                states[int(task)] = TaskState(ended=False)
        return states

    def cancel(self, job: Job) -> None:
        ask("qdel", job.id)

    @staticmethod
    def _why_it_cannot_start(job: str) -> str:
        match = re.search(r"^error reason\s+\d*:\s*(.*)", ask("qstat", "-j", job), re.M)
        return f"cannot start (Grid Engine says {match[1] if match else 'Eqw'})"
