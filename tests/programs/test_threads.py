"""The threaded trainers. The thread sanitizer runs every test with "thread" in its name."""

import json
import math

import pytest
import toy_text
from kaldi_files import read_matrix

WORDS = 40
XCONFIG = """input dim=32 name=input
relu-renorm-layer name=a dim=64 input=Append(0, IfDefined(-1))
fast-lstmp-layer name=b cell-dim=32 recurrent-projection-dim=16 non-recurrent-projection-dim=16
output-layer name=output include-log-softmax=false dim=32 param-stddev=0.1
"""


@pytest.fixture(autouse=True)
def inputs(tmp_path):
    (tmp_path / "xconfig").write_text(XCONFIG)
    (tmp_path / "train").write_text(toy_text.text(600, 1), encoding="utf-8")
    (tmp_path / "dev").write_text(toy_text.text(100, 2), encoding="utf-8")


@pytest.mark.parametrize("options", ["--num-samples=0", "--num-samples=8 --learner=adam"])
def test_fit_learns_alike_on_one_thread_and_three(buna, options):
    def perplexity(threads):
        buna(
            f"rnnlm-fit --use-gpu=no --num-threads={threads} --xconfig=xconfig --epochs=2 "
            f"--minibatch-size=512 {options} --dev=dev train model{threads}"
        )
        result = buna(f"rnnlm-score --num-threads={threads} --summary model{threads} dev")
        return json.loads(result.stdout)["perplexity"]

    assert math.log(perplexity(3)) == pytest.approx(math.log(perplexity(1)), abs=0.02)


def test_reading_ahead_and_threads_keep_what_an_archive_trains(buna, tmp_path):
    ids = {}
    lines = (
        " ".join(["1", *(str(ids.setdefault(word, len(ids) + 4)) for word in line.split())])
        for line in toy_text.sentences(400, 1)
    )
    (tmp_path / "ids").write_text("\n".join(lines) + "\n")
    train = "rnnlm-train --use-gpu=no --read-rnnlm=0.raw --read-embedding=0.mat"
    buna(f"""
        rnnlm-init --num-words={WORDS} xconfig 0.raw 0.mat
        rnnlm-get-sampling-lm --vocab-size={WORDS} ids lm
        rnnlm-get-egs --num-threads=3 --vocab-size={WORDS} --num-samples=36 --chunk-length=32 \\
          --num-chunks-per-minibatch=16 lm ids ark:egs
        {train} --num-threads=1 --write-rnnlm=1.raw --write-embedding=1.mat ark:egs
        {train} --num-threads=3 --write-rnnlm=3.raw --write-embedding=3.mat 'ark,bg:cat egs |'""")
    start, one, three = (read_matrix(tmp_path / f"{name}.mat") for name in (0, 1, 3))
    assert abs(three - one).max() < 0.01 * abs(one - start).max()
