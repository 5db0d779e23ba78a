"""A folder laid out as a Kaldi recipe's, whose `rnnlm` link leads to our scripts."""

import os
import shlex
from pathlib import Path

import toy_text

UTILS = Path(__file__).resolve().parents[2] / "utils"
PREPARE = "rnnlm/prepare_rnnlm_dir.sh --words-per-split 900"  # three splits
TRAIN = "rnnlm/train_rnnlm.sh --initial-effective-lrate 0.01 --final-effective-lrate 0.005"

# Kaldi's contract for $cmd and no more, as a recipe's own launcher would have it. It also records
# the options that it is given.
LAUNCHER = r"""#!/usr/bin/env bash
trap 'exit 1' TERM # which waits for the job, so that none outlives the launcher
first=1 last=1 name=
echo "$*" >>launched
while [[ $1 == --* ]]; do shift 2; done
if [[ $1 =~ ^([A-Za-z_]+)=([0-9]+):([0-9]+)$ ]]; then
  name=${BASH_REMATCH[1]} first=${BASH_REMATCH[2]} last=${BASH_REMATCH[3]}
  shift
fi
command=
for word in "${@:2}"; do
  if [[ $word != *[[:space:]]* ]]; then command+=" $word"
  elif [[ $word == *\"* ]]; then command+=" '$word'"
  else command+=" \"$word\""; fi
done
for ((n = first; n <= last; ++n)); do
  log=${1//${name:-@@}/$n}
  mkdir -p "${log%/*}"
  bash -c "${command//${name:-@@}/$n}" >"$log" 2>&1 || exit 1
done
"""


def link_scripts(shell):
    """Buna's programs are not on the PATH, and those of the same names that are must not run."""
    folder = shell.folder
    (folder / "rnnlm").symlink_to(UTILS / "rnnlm")
    (folder / "own").mkdir()
    programs = {"run.pl": LAUNCHER}
    for name in ("rnnlm-train", "rnnlm-get-egs", "rnnlm-compute-prob", "rnnlm-get-sampling-lm"):
        programs[name] = "#!/bin/sh\nexit 9\n"
    for name, text in programs.items():
        (folder / "own" / name).write_text(text)
        (folder / "own" / name).chmod(0o755)
    (folder / "path.sh").write_text("export PATH=$PWD/own:$PATH$NOT_SET\nexport LC_ALL=C\n")
    recipe = type(shell)(folder, folder / "nowhere")
    recipe.env["OMP_NUM_THREADS"] = "1"
    if "BUNA_BUILD" in os.environ:
        recipe.env["BUNA_BUILD"] = str(Path(os.environ["BUNA_BUILD"]).resolve())
    return recipe


def failure(shell, command):
    result = shell.run(command)
    assert result.returncode != 0, command
    return result.stderr


def write_inputs(recipe, features=True, text="text", config="config"):
    """The first stage of a recipe: two sources of toy text, and a config directory."""
    folder = recipe.folder
    (folder / text).mkdir(parents=True)
    (folder / config).mkdir(parents=True)
    for name, count, seed in (("dev", 30, 1), ("news", 200, 2), ("talk", 50, 3)):
        (folder / text / f"{name}.txt").write_text(toy_text.text(count, seed))
    (folder / config / "xconfig").write_text(toy_text.XCONFIG)
    (folder / config / "data_weights.txt").write_text("news 1 1.0\ntalk 2 0.5\n")
    (folder / config / "oov.txt").write_text("")
    text, config = shlex.quote(text), shlex.quote(config)
    recipe(f"rnnlm/get_vocab.py {text} >{config}/words.txt")
    if features:
        recipe(
            f"""rnnlm/get_unigram_probs.py --vocab-file={config}/words.txt \
                  --data-weights-file {config}/data_weights.txt {text} >{config}/unigram_probs.txt
                python3 rnnlm/choose_features.py {config}/words.txt --use-constant-feature true \
                  --unigram-probs={config}/unigram_probs.txt >{config}/features.txt"""
        )


def prepare(recipe, features=True, sampling=False):
    write_inputs(recipe, features)
    if sampling:  # a sample is drawn only from a larger vocabulary
        words = recipe.folder / "config/words.txt"
        count = len(words.read_text().splitlines())
        words.write_text(words.read_text() + "".join(f"w{i} {i}\n" for i in range(count, 300)))
    recipe(f"{PREPARE} --sampling {str(sampling).lower()} text config exp")
    return recipe.folder / "exp"
