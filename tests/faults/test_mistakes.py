"""Mistakes that would give a wrong result in silence, tried on each program that can meet them."""

import re

import pytest
from recipe_folder import PREPARE, link_scripts, prepare

from .inputs import lines, symbol_table
from .jobs import FIT, FITTING, JOB, Job


def refusal(lab, job, changes):
    with lab.changed(changes):
        outcome = lab.run(job.command())
    assert not outcome.files
    return outcome.message


def with_second_line(lab, name, line):
    first, _, rest = lab.read(name).split(b"\n", 2)
    return {name: b"\n".join([first, line, rest])}


@pytest.mark.parametrize(
    ("job", "name"),
    [
        (FITTING, "train"),
        (FITTING, "dev"),
        (JOB["adapt"], "word-list"),
        (JOB["score"], "dev"),
        (JOB["rescore-nbest"], "nbest"),
        (JOB["rescore-nbest"], "reference"),
        (JOB["rescore-nbest"], "words"),
        (JOB["split"], "text/news.txt"),
        (JOB["learn-text"], "reviews"),
    ],
    ids=lambda value: getattr(value, "name", value),
)
def test_another_encoding_is_refused_with_its_line_and_a_remedy(lab, job, name):
    message = refusal(lab, job, with_second_line(lab, name, b"voil\xe0"))
    assert re.search(f"{name}:2: .* not UTF-8.*iconv", message)


def test_spaces_split_words_alike_in_any_locale(lab):
    words = ["no\u00a0break", "wide\u3000space", "voil\u00e0", "\u00e0"]
    fit = Job("", f"{FIT} --epochs=1 train scratch/model").command()
    count = "cp train scratch/x.txt; rnnlm-recipe get-vocab scratch"
    command = f"set -e; {fit}; cp scratch/model/config/words.txt out; {count}"
    command += "; rnnlm-score --per-word scratch/model train"
    with lab.changed({"train": lines([" ".join(words)] * 3).encode()}):
        plain, other = (lab.run(f"export LC_ALL={x}; {command}").results for x in ("C", "C.UTF-8"))
    assert plain == other
    listed = [line.split()[0].decode() for line in plain[1]["words.txt"].splitlines()]
    assert sorted(word for word in listed if word[0] != "<") == sorted(" ".join(words).split())


@pytest.mark.parametrize(
    ("job", "name"), [(JOB["score"], "dev"), (FITTING, "dev"), (JOB["split"], "text/news.txt")]
)
def test_upper_case_is_read_or_named_and_utterance_ids_are_named(lab, job, name):
    text = lab.read(name).decode()
    keyed = lines(f"utt{n} {line}" for n, line in enumerate(text.splitlines()))
    command = job.command().replace("--num-splits", "--unk-word='<unk>' --num-splits")
    with lab.changed({name: keyed.encode()}):
        assert re.search(f"(WARNING|ERROR).*{name}.*utterance ids", lab.run(command).log)
    with lab.changed({name: text.upper().encode()}):
        upper = lab.run(command)
    if job is JOB["split"]:  # Kaldi's script takes words as they are
        assert re.search(f"WARNING.*{name}.*upper case", upper.log)
    else:
        printed, files = lab.run(command).results
        assert upper.results[0] == printed and "upper case" not in upper.log
        assert all(upper.files[name] == files[name] for name in files if name.endswith(".json"))


@pytest.mark.parametrize("name", ["embed", "score", "export-vosk", "change-vocab"])
@pytest.mark.parametrize("line", [b"2 0 1", b"LOG done"], ids=["gap", "stray"])
def test_a_gap_or_stray_line_in_the_word_features(lab, name, line):
    changes = with_second_line(lab, "fit/word_feats.txt", line)
    assert "fit/word_feats.txt:2: expected" in refusal(lab, JOB[name], changes)


@pytest.mark.parametrize("name", ["add", "interpolate", "rescore"])
@pytest.mark.parametrize("word", [-1, 11])
def test_a_lattice_with_a_word_id_out_of_range(lab, name, word):
    lattice = f"odd \n0 1 {word}\n1\n\n".encode()
    message = refusal(lab, JOB[name], {"lat.ark": lattice, "lat.txt": lattice})
    assert "odd" in message and f"id {word}" in message


def test_a_part_of_another_model_of_the_same_shape(lab):
    lab.run(Job("", f"{FIT} --epochs=1 --seed=1 train out/other").command())
    words = lab.read("fit/config/words.txt")
    parts = {
        "final.raw": lab.read("out/other/final.raw"),
        "feat_embedding.final.mat": lab.read("out/other/feat_embedding.final.mat"),
        "config/words.txt": words.replace(b"the ", b"thy "),
        "word_feats.txt": lab.read("fit/word_feats.txt").replace(b"0.01", b"0.02"),
    }
    for part, data in parts.items():
        message = refusal(lab, JOB["score"], {f"fit/{part}": data})
        assert f"fit/{part}" in message and "fit/model.json" in message


@pytest.mark.parametrize("name", ["sentence-probs", "add", "interpolate"])
def test_start_and_end_ids_that_contradict_the_model(lab, name):
    lab.shell("rnnlm-get-word-embedding fit/word_feats.txt features.mat words.mat")
    parts = {"kaldi/final.raw": "fit/final.raw", "kaldi/word_embedding.final.mat": "words.mat"}
    command = JOB[name].command(parts)
    assert lab.run(command).status == 0
    message = lab.run(command.replace("--eos-symbol=2", "--eos-symbol=3")).message
    assert "--eos-symbol=3 contradict fit/model.json" in message


def test_lattices_that_are_read_by_the_wrong_word_list(lab):
    """The recogniser's list is sorted, and the model's, which is the default, is by frequency."""
    lab.run(Job("", f"{FIT} --epochs=40 --dropout=0 train out/model").command())
    own = lab.read("out/model/config/words.txt").decode().split()[::2]
    listed = [*own[:5], *sorted(own[5:])]
    archive = ""
    for n, sentence in enumerate(lab.read("dev").decode().splitlines()):
        ids = [listed.index(word) for word in sentence.split()]
        arcs = lines(f"{i} {i + 1} {word} 1,0," for i, word in enumerate(ids))
        archive += f"u{n} \n{arcs}{len(ids)}\n\n"
    unigrams = lines(f"-0.4 {word}" for word in own[1:])
    files = {
        "lat": archive,
        "words": symbol_table(listed),
        "arpa": f"\\data\\\nngram 1={len(own) - 1}\n\\1-grams:\n{unigrams}\\end\\\n",
    }
    for name, text in files.items():
        (lab.out / name).write_text(text, encoding="utf-8")
    command = "cd out; rnnlm-rescore --old-lm=arpa --output=text {} model ark:lat best"
    forgotten = lab.go_on(command.format(""))
    assert "give the recogniser's words.txt" in forgotten.message
    assert "best" not in forgotten.files
    assert "WARNING" not in lab.go_on(command.format("--words=words")).log
    assert (lab.out / "best").exists()

    (lab.out / "words").write_text(symbol_table(listed).replace("the ", "thee "), encoding="utf-8")
    (lab.out / "arpa").write_text(files["arpa"].replace("the\n", "thee\n"), encoding="utf-8")
    assert lab.go_on(command.format("--words=words --unknown-penalty=50")).status == 0


def test_resuming_keeps_permissions_and_links(lab):
    command = Job("", f"{FIT} --resume --epochs=1 train out/model").command()
    lab.run(command)
    words, features = lab.out / "model/config/words.txt", lab.out / "model/word_feats.txt"
    words.chmod(0o600)
    features.symlink_to(features.rename(lab.out / "elsewhere"))
    assert lab.go_on(command).status == 0
    assert words.stat().st_mode & 0o777 == 0o600
    assert features.is_symlink()


def test_a_directory_that_is_prepared_with_other_words_has_no_final_model(buna):
    recipe = link_scripts(buna)
    exp = prepare(recipe)
    recipe("ln -s 0.raw exp/final.raw; ln -s feat_embedding.0.mat exp/feat_embedding.final.mat")
    recipe(f"{PREPARE} --sampling false text config exp")
    buna("rnnlm-score exp text/dev.txt")
    recipe("sed -i 's/^cat /rules /; t; s/^rules /cat /' exp/config/words.txt")
    assert "is now old.raw" in recipe(f"{PREPARE} --sampling false text exp/config exp").stderr
    assert "not a finished model" in buna.refuses("rnnlm-score exp text/dev.txt")
    assert not list(exp.glob("*final*"))
