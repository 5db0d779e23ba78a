"""What must hold after a job was stopped, by a kill or by a full disk."""

import json
import re

from .jobs import CLASSIFYING, FITTING
from .lab import files_in, is_temporary

# They hold times.
RECORDS = ("metrics.jsonl", "curves.jsonl", "report.html", "checkpoint.safetensors")
OLD = b"an earlier result"


def check_recovery(lab, job, files):
    """`files` are those that the job left in out/."""
    {FITTING: check_fit, CLASSIFYING: check_classifier}.get(job, check_results)(lab, job, files)


def check_results(lab, job, files):
    """Each file is whole or as it was, and another run mends all."""
    printed, wanted = lab.undisturbed(job)
    files = {name: data for name, data in files.items() if not is_temporary(name)}
    assert all(data in (wanted[name], OLD) for name, data in files.items())
    if job.last in files:
        assert files in (wanted, dict.fromkeys(wanted, OLD))
    lab.clear(files)
    assert lab.go_on(job.command()).results == (printed, wanted)


def model_of(files):
    """With a folder for the best model that is named as in an unbroken run."""
    model = {name.replace("+", ""): data for name, data in files.items()}
    steps = [json.loads(line)["step"] for line in model["model/metrics.jsonl"].splitlines()]
    return steps, {name: data for name, data in model.items() if not name.endswith(RECORDS)}


def check_fit(lab, job, files):
    """The model opens, and so does the checkpoint, from which the run ends as if unbroken."""
    assert len({name.split("/")[1] for name in files if name.startswith("model/best.")}) <= 2
    assert len({name.split("/")[1] for name in files if is_temporary(name)}) <= 2
    scored = lab.go_on("rnnlm-score out/model dev")
    if "model/final.raw" in files:
        assert scored.status == 0, scored.log
    else:
        assert "not a finished model" in scored.message or "does not exist" in scored.message
    resumed = lab.go_on(lab.stepping(job.command()))
    assert ("Resuming after" in resumed.log) == ("model/checkpoint.safetensors" in files)
    assert model_of(resumed.results[1]) == model_of(lab.undisturbed(job)[1])


def check_classifier(lab, job, files):
    """Every model is that of some epoch, and training goes on from the last to the same end."""
    wanted = lab.undisturbed(job)[1]
    models = {name: data for name, data in files.items() if name.endswith(".model")}
    assert all(data in wanted.values() for data in models.values())
    for line in files.get("model/metrics.jsonl", b"").split(b"\n")[:-1]:
        assert json.loads(line)["epoch"] > 0
    done = sum("/epoch" in name for name in models)
    if done > 0:
        rest = f"--init=out/model/epoch{done}.model --epochs={4 - done}"
        command = job.command({"out/model": "out/rest"}).replace("--epochs=4", rest)
        assert lab.go_on(command).results[1]["rest/final.model"] == wanted["model/final.model"]


def last_model_in(exp):
    return max(int(path.stem) for path in exp.glob("*.raw") if path.stem.isdigit())


def experiment_in(exp):
    """What a recipe's directory holds, however often its training was stopped."""
    # A resumed run leaves model 0 unscored, and a job's own files stay if their average was whole.
    varying = r"log/.*|metrics/dev\.0\.json|.*\d\.\d\.(raw|mat)"
    return {name: data for name, data in files_in(exp).items() if not re.fullmatch(varying, name)}
