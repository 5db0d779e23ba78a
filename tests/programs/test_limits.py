"""Large input in little memory, and what happens when there is not enough."""

import json
import os
import re
import struct
import zlib

import numpy as np
import pytest
import toy_text
from conftest import unsanitized
from kaldi_files import write_matrix
from lattice_files import ID, KNOWN, make_model, word_costs, write_words
from recipe_folder import TRAIN, link_scripts, prepare

FIT = "rnnlm-fit --use-gpu=no --num-threads=1 --xconfig=xconfig"
SYMBOLS = "--bos-symbol=1 --eos-symbol=2"
RESCORE = "rnnlm-rescore --num-threads=1 --weight=1"
# A program that spins is ended, and so fails its test.
NO_HANG = "ulimit -t 60"


@pytest.fixture(autouse=True)
def texts(tmp_path):
    (tmp_path / "xconfig").write_text(toy_text.XCONFIG)
    (tmp_path / "train").write_text(toy_text.text(300, 1), encoding="utf-8")


def megabytes_for(what, message):
    return int(re.search(rf"{what} [^.]*?needs (\d+) MB", message)[1])


@unsanitized
def test_a_minibatch_that_cannot_fit_is_refused_with_the_size_that_it_needs(buna, tmp_path):
    (tmp_path / "train").write_text("a b c d e f g h i\n" * 15_000)
    command = f"{FIT} --minibatch-size=100000 --epochs=0.1 train model"
    message = buna.refuses(f"ulimit -d 100000; {command}")
    assert "lower --minibatch-size" in message
    assert "ulimit -d allows 102 MB" in message
    assert not os.listdir(tmp_path / "model")
    buna(f"ulimit -d {1000 * (megabytes_for('minibatch', message) + 100)}; {command}")


@unsanitized
def test_a_vocabulary_too_large_to_evaluate_is_refused_before_training(buna, tmp_path):
    (tmp_path / "words").write_text("".join(f"{n}\n" for n in ["cat", *range(100_000)]))
    command = f"sed -i s/24/500/g xconfig; {FIT} --words=words train model"
    message = buna.refuses(f"ulimit -d 150000; {command}")
    assert megabytes_for("vocabulary", message) == 200
    assert not os.listdir(tmp_path / "model")


def test_a_network_past_the_limit_is_refused(buna):
    command = f"sed -i s/cell-dim=24/cell-dim=30000/ xconfig; {FIT} train model"
    assert "the limit is 2^31" in buna.refuses(command)


# OpenBLAS spins for ever when it cannot map its buffers, as it loads or in natural gradient.
@unsanitized
@pytest.mark.parametrize("threads", [1, 200])
def test_too_little_address_space_is_an_error_and_no_hang(buna, threads):
    buna("""
        rnnlm-init --num-words=9 xconfig 0.raw 0.mat
        yes 1 4 5 6 7 8 | head -n 99 >ids || true
        rnnlm-get-egs --vocab-size=9 --num-chunks-per-minibatch=4 ids ark:egs""")
    train = (
        f"rnnlm-train --use-gpu=no --num-threads={threads} --read-rnnlm=0.raw"
        " --read-embedding=0.mat --write-rnnlm=1.raw ark:egs"
    )
    message = buna.refuses(f"{NO_HANG} -d 100000; {train}")
    assert "ulimit -d allows 102 MB" in message or "cannot start a thread" in message


@unsanitized
def test_scoring_holds_one_copy_of_the_embedding_and_a_packed_model_none(buna, tmp_path):
    words = ["<eps>", "<s>", "</s>", "<brk>", "<unk>", *map(str, range(399_995))]
    (tmp_path / "m/config").mkdir(parents=True)
    write_words(tmp_path / "m/config/words.txt", words)
    table = np.random.default_rng(0).random((len(words), 64), np.float32)  # 102 MB
    write_matrix(tmp_path / "m/word_embedding.final.mat", table)
    buna("sed -i s/24/64/g xconfig; rnnlm-init xconfig m/final.raw; rnnlm-export m packed")
    score = "echo 7 399994 | rnnlm-score --num-threads=1"
    assert (
        buna(f"ulimit -d 190000; {score} m").stdout
        == buna(f"ulimit -d 70000; {score} packed").stdout
    )
    piped = "m/final.raw 'cat m/word_embedding.final.mat |' - <<<'key 7'"
    buna(f"ulimit -d 190000; rnnlm-sentence-probs --num-threads=1 {SYMBOLS} {piped}")
    buna("rm -r m packed")


def test_a_long_run_keeps_only_its_best_and_its_latest_model(buna, tmp_path):
    buna(f"{FIT} --epochs=1 train short; {FIT} --epochs=40 train long")
    assert (tmp_path / "long/metrics.jsonl").read_text().count("\n") > 10

    def large_files(folder):
        files = (p for p in (tmp_path / folder).rglob("*") if not p.is_symlink())
        return sorted(p.name for p in files if p.suffix in (".raw", ".mat", ".safetensors", ".tmp"))

    assert large_files("long") == large_files("short")
    assert large_files("long") == [
        "checkpoint.safetensors",
        "feat_embedding.final.mat",
        "final.raw",
    ]


def test_a_run_counts_past_two_to_the_31_words_and_minibatches(buna, tmp_path):
    def last_record():
        return json.loads((tmp_path / "model/metrics.jsonl").read_text().splitlines()[-1])

    buna(f"{FIT} --epochs=2 train model")
    before = last_record()
    path = tmp_path / "model/checkpoint.safetensors"
    data = bytearray(path.read_bytes())
    start = 8 + struct.unpack_from("<Q", data)[0]
    header, factor = json.loads(data[8:start]), 2**31
    for name in "step", "tokens", "evaluated_tokens":
        at = start + header[name]["data_offsets"][0]
        struct.pack_into("<q", data, at, factor * struct.unpack_from("<q", data, at)[0])
    path.write_bytes(data[:-4] + struct.pack("<I", zlib.crc32(data[:-4])))
    epochs = factor * before["epochs"] + 1
    buna(f"{FIT} --resume --epochs={epochs} train model")
    after = last_record()
    assert 0 < after["step"] - factor * before["step"] < before["step"]
    assert after["epochs"] == pytest.approx(epochs, abs=0.2)
    assert after["dev_perplexity"] < 1.1 * before["dev_perplexity"]


@unsanitized
def test_a_long_list_needs_only_the_states_of_one_position(buna, tmp_path):
    make_model(buna, "model", seed=1)
    # A wide layer that is read through a delay makes a state of 8 KB, and costs little time.
    (tmp_path / "xconfig").write_text(
        "input dim=8 name=input\nrelu-renorm-layer name=wide dim=2000\noutput-layer name=output"
        " dim=8 input=Append(0, IfDefined(-2)) include-log-softmax=false param-stddev=0.01\n"
    )
    buna("rnnlm-init xconfig model/final.raw")
    sentences = np.random.default_rng(0).choice(KNOWN, (100, 300)).tolist()
    lines = (f"u-{n + 1} 0 0 {' '.join(words)}\n" for n, words in enumerate(sentences))
    (tmp_path / "list").write_text("".join(lines))
    # All the states would take 240 MB.
    command = f"{RESCORE} --input=nbest --output=nbest --nbest-size=100 model list -"
    rows = [line.split() for line in buna(f"ulimit -d 150000; {command}").stdout.splitlines()]
    got = {tuple(ID[word] for word in row[3:]): float(row[1]) for row in rows}
    assert len(got) == 100
    assert got == pytest.approx({s: sum(c) for s, c in word_costs(buna, got).items()}, abs=0.01)


@unsanitized
def test_the_best_sentences_of_a_dense_lattice_cost_no_more_than_their_length(buna, tmp_path):
    make_model(buna, "model", seed=1)
    # The best differ in their first two words, so each passes all the arcs after those.
    links = [
        f"J={1000 * i + w} S={i} E={i + 1} W=w{w} a={-9 if i > 1 and w > 0 else 0} l=0\n"
        for i in range(20)
        for w in range(1000)
    ]
    nodes = [f"I={i}\n" for i in range(21)]
    (tmp_path / "u.slf").write_text("".join(["N=21 L=20000\n", *nodes, *links]))
    command = f"{RESCORE} --input=slf --output=nbest --nbest-size=2000 model u.slf -"
    lines = buna(f"ulimit -d 100000; {command}").stdout.splitlines()
    assert len({line.split(maxsplit=3)[3] for line in lines}) == 2000


@unsanitized
@pytest.mark.parametrize("frames", ["", "7_7"])
def test_the_limit_on_work_holds_when_every_word_can_be_skipped(buna, tmp_path, frames):
    make_model(buna, "model", seed=1)
    arcs = (f"{i} {i + 1} {word} 1,1,{frames}" for i in range(8000) for word in (0, 5 + i % 5))
    (tmp_path / "in.txt").write_text("\n".join(["u ", *arcs, "8000", "", ""]))
    program = f"lattice-lmrescore-kaldi-rnnlm --num-threads=1 --max-arcs=50000 {SYMBOLS}"
    files = "model/word_embedding.final.mat model/final.raw ark:in.txt ark:out"
    assert "Pruning utterance u" in buna(f"{NO_HANG} -d 150000; {program} {files}").stderr


# The first evaluation ends only when the fifth has had its chance to start.
SLOW_LAUNCHER = """#!/bin/bash
if [[ $* =~ compute_prob.([0-9]+) ]]; then
  echo "start ${BASH_REMATCH[1]}" >>evaluations
  if ((BASH_REMATCH[1] == 0)); then
    for _ in {1..3000}; do [[ -s exp/log/progress.4.log ]] || sleep 0.1; done
    sleep 0.5
    echo "end 0" >>evaluations
  fi
fi
exec run.pl "$@"
"""


def test_a_recipe_waits_for_its_evaluations_beyond_four(buna, tmp_path):
    recipe = link_scripts(buna)
    prepare(recipe)
    (tmp_path / "own/slow.pl").write_text(SLOW_LAUNCHER)
    recipe(f"chmod +x own/slow.pl; {TRAIN} --cmd slow.pl --use-gpu no --num-epochs 1.4 exp")
    assert (tmp_path / "evaluations").read_text().splitlines()[4:] == ["end 0", "start 4"]
