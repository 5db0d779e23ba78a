"""rnnlm-rescore on the n-best lists of today's recognisers."""

import json
import math
import random
import re
import shutil
import subprocess

import pytest
import toy_lists
import toy_text
from conftest import BUILD, ROOT, Shell
from integration.manual import example, examples
from test_subwords import make_pieces
from toy_lists import changed, jsonl, keyed, nbest, tsv

FIT = "rnnlm-fit --use-gpu=no --num-threads=1 --xconfig=xconfig --learning-rate=0.03 --epochs=8"
REFERENCES, LISTS = toy_lists.recognise(120, seed=5)
FIRST = {key: pairs[0][0] for key, pairs in LISTS.items()}


def write(buna, name, text):
    (buna.folder / name).write_text(text, encoding="utf-8")


def bigram_arpa(sentences):
    counts = {}
    for sentence in sentences:
        words = ["<s>", *sentence.split(), "</s>"]
        for ngram in [*zip(words), *zip(words, words[1:], strict=False)]:
            counts[ngram] = counts.get(ngram, 0) + 1
    counts[()] = sum(count for ngram, count in counts.items() if len(ngram) == 1)
    orders = [[], []]
    for ngram, count in counts.items():
        if ngram:
            backoff = "\t-2" if len(ngram) == 1 else ""
            line = f"{math.log10(count / counts[ngram[:-1]]):.4f}\t{' '.join(ngram)}{backoff}\n"
            orders[len(ngram) - 1].append(line)
    sizes = "".join(f"ngram {n}={len(lines)}\n" for n, lines in enumerate(orders, 1))
    body = "".join(f"\n\\{n}-grams:\n{''.join(lines)}" for n, lines in enumerate(orders, 1))
    return f"\\data\\\n{sizes}{body}\n\\end\\\n"


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    buna = Shell(tmp_path_factory.mktemp("lists"), BUILD / "bin")
    draw = random.Random(1)
    sentences = toy_text.sentences(1000, 1)
    salad = (" ".join(draw.sample(line.split(), len(line.split()))) for line in sentences)
    for name, text in {
        "xconfig": toy_text.XCONFIG,
        "train": "\n".join(sentences),
        "salad": "\n".join(salad),
        "dev": toy_text.text(20, 2),
        "lm.arpa": bigram_arpa(sentences),
        "ref": keyed(REFERENCES),
        "tsv": tsv(LISTS),
        "jsonl": jsonl(LISTS),
        "nbest": nbest(LISTS),
    }.items():
        write(buna, name, text)
    toy_lists.write_espnet(buna.folder / "espnet", LISTS)
    buna(f"""{FIT} --dev=dev train model; {FIT} --dev=dev --reverse train backward
        {FIT} --epochs=2 salad stranger""")
    return buna.folder


@pytest.fixture(autouse=True)
def _copy(trained, tmp_path):
    shutil.copytree(trained, tmp_path, symlinks=True, dirs_exist_ok=True)


def choices(buna, flags="", source="tsv", model="model", form="tsv"):
    printed = buna(f"rnnlm-rescore --input={form} --output=text {flags} {model} {source} -").stdout
    return {line.partition(" ")[0]: line.partition(" ")[2] for line in printed.splitlines()}


def objects(buna, flags="", source="tsv", model="model", form="tsv"):
    printed = buna(f"rnnlm-rescore --input={form} --output=jsonl {flags} {model} {source} -").stdout
    return [json.loads(line) for line in printed.splitlines()]


def wrong(chosen):
    assert list(chosen) == list(REFERENCES)
    return sum(chosen[key] != text for key, text in REFERENCES.items())


def logged_weights(log):
    return re.search("The weights are (.*)", log)[1]


@pytest.mark.parametrize(
    ("flags", "model"),
    [
        ("", "model"),
        ("", "lm.arpa"),
        ("--arpa=lm.arpa", "model"),
        ("--backward-model=backward", "model"),
        ("--add-model=model", "stranger"),
        ("--normalize-probs", "model"),
    ],
)
def test_the_defaults_mend_most_errors(buna, flags, model):
    assert wrong(choices(buna, flags, model=model)) < wrong(FIRST) / 2


def test_a_model_that_knows_nothing_of_the_speech_changes_nothing(buna):
    assert choices(buna, model="stranger") == FIRST


def test_packed_subword_and_kaldis_models_serve_too(buna, tmp_path):
    make_pieces(tmp_path / "bpe.model")
    buna(f"""rnnlm-export model packed; {FIT} --dev=dev --subwords=bpe.model train pieces
        cp -rL model kaldi; rm kaldi/model.json kaldi/unigram_probs.txt""")
    assert choices(buna, model="packed") == choices(buna)
    for model in ("pieces", "kaldi"):
        assert wrong(choices(buna, model=model)) < wrong(FIRST) / 2


def test_every_form_gives_the_same_choices(buna):
    wanted = choices(buna)
    for form in ("jsonl", "espnet", "nbest"):
        assert choices(buna, source=form, form=form) == wanted
    buna("xz <tsv >unnamed")
    assert choices(buna, source="unnamed") == wanted


@pytest.mark.parametrize("score", [lambda s: 100 * s, lambda s: s / 64, lambda s: s + 1000])
def test_the_scale_of_the_scores_changes_no_choice(buna, score):
    write(buna, "scaled", tsv(changed(LISTS, score=score)))
    assert choices(buna, source="scaled") == choices(buna)


def test_scores_that_are_means_are_told_from_sums_and_weigh_as_sums(buna):
    draw, means = random.Random(0), {}
    for key, pairs in LISTS.items():
        before = toy_text.sentences(draw.randrange(6), draw.random())
        texts = [" ".join([*before, text]) for text, _ in pairs]
        tokens = len(texts[0].split()) + 2
        closer = [(score + 4) / tokens**0.5 - 4 for _, score in pairs]  # as more words give
        means[key] = [(text, score / tokens) for text, score in zip(texts, closer, strict=True)]
    sums = {
        key: [(text, score * (len(text.split()) + 2)) for text, score in pairs]
        for key, pairs in means.items()
    }
    write(buna, "means", tsv(means))
    write(buna, "sums", tsv(sums))
    command = "rnnlm-rescore --input=tsv {} model {} -"
    default = buna(command.format("", "means"))
    flags = logged_weights(default.stderr)
    assert flags.endswith(" --averaged-scores=true")
    assert buna(command.format(flags, "means")).stdout == default.stdout
    assert (
        buna(command.format(flags.replace("scores=true", "scores=false"), "sums")).stdout
        == default.stdout
    )
    assert buna(command.format(flags.split()[0], "means")).stdout == default.stdout
    for source in "sums", "tsv":
        assert "--averaged-scores=false" in logged_weights(buna(command.format("", source)).stderr)
    write(buna, "marked", '{"averaged_scores": true, ' + GOOD_JSON[1:])
    assert "--averaged-scores=true" in buna("rnnlm-rescore --input=jsonl model marked -").stderr
    assert "is not for" in buna.refuses(
        "rnnlm-rescore --input=nbest --averaged-scores model nbest -"
    )


def test_costs_are_refused_until_they_are_named(buna):
    write(buna, "costs", tsv(changed(LISTS, score=lambda s: -s)))
    assert "--scores=costs" in buna.refuses("rnnlm-rescore --input=tsv model costs out")
    assert choices(buna, "--scores=costs", "costs") == choices(buna)


def test_tables_as_programs_write_them(buna):
    draw = random.Random(2)
    rows = [
        f'"{text}"\t"{key}"\t"x"\t"{score}"\r\n'
        for key, pairs in LISTS.items()
        for text, score in draw.sample(pairs, len(pairs))
    ]
    write(buna, "table", '\ufeff"Hypothesis"\t"utt_id"\t"note"\t"score"\r\n' + "".join(rows))
    assert choices(buna, source="table") == choices(buna)
    assert objects(buna, source="table")[0]["hypotheses"][0]["note"] == "x"


@pytest.mark.parametrize(
    "style", [str.upper, lambda t: f" “{t.capitalize().replace(' on', ', on')}.”"]
)
def test_case_and_punctuation_are_kept_and_change_no_choice(buna, style):
    write(buna, "styled", jsonl(changed(LISTS, text=style)))
    wanted = {key: style(text).strip() for key, text in choices(buna).items()}
    assert choices(buna, source="styled", form="jsonl") == wanted


def test_duplicates_and_empty_hypotheses(buna):
    write(buna, "odd", "u\t-1\t\nu\t-2\tthe cat\nu\t-2\tthe cat\nv\t-3\n")
    assert choices(buna, "--weight=0", "odd") == {"u": "", "v": ""}
    assert [len(one["hypotheses"]) for one in objects(buna, source="odd")] == [3, 1]


def test_every_field_is_kept(buna):
    item = {"text": "The cat.", "score": -1.5, "tokens": [1, 2], "total": "mine"}
    write(buna, "one", json.dumps({"id": 7, "audio": "a b.wav", "hypotheses": [item]}))
    (result,) = objects(buna, source="one", form="jsonl")
    (best,) = result.pop("hypotheses")
    assert result == {"id": 7, "audio": "a b.wav"}
    assert [best[name] for name in ("text", "score", "tokens", "input_total")] == [*item.values()]
    assert (best["confidence"], best["word_confidences"]) == (
        1,
        [pytest.approx(1 / (1 + 999**-0.4), abs=1e-3)] * 2,
    )


def test_a_total_is_the_weighted_sum_of_its_named_scores(buna):
    write(buna, "one", "u\t-3\tThe king, Zebra rules\n")
    flags = (
        "--normalize-probs --weight=0.5 --acoustic-scale=2 --word-penalty=0.25 --prior-share=0.4"
        " --prior-per-word=1.5 --unknown-penalty=6 --spelling-weight=0.3"
    )
    (best,) = objects(buna, flags, "one")[0]["hypotheses"]
    printed = buna("echo the king zebra rules | rnnlm-score --per-word model").stdout.split()
    known = [i for i in range(0, len(printed), 2) if printed[i] != "zebra"]
    ids = dict(line.split() for line in (buna.folder / "model/config/words.txt").open())
    unigram = dict(line.split() for line in (buna.folder / "model/unigram_probs.txt").open())
    model = sum(float(printed[i + 1]) for i in known)
    prior = sum(math.log(float(unigram[ids[printed[i]]])) for i in known)
    wanted = {"recogniser": -3, "length": 4, "model": model, "prior": prior, "words": 4}
    spelling = best["scores"].pop("spelling")
    assert best["scores"] == pytest.approx({**wanted, "unknown_words": 1}, abs=1e-3)
    total = 2 * -3 - 0.25 * 4 + 0.5 * (model - 0.4 * prior - 1.5 * 4 - 6 + 0.3 * spelling)
    assert best["total"] == pytest.approx(total, abs=1e-3)


def test_the_logged_weights_repeat_the_run_and_a_given_one_replaces_only_itself(buna):
    command = "rnnlm-rescore --input=tsv {} model tsv -"
    default = buna(command.format(""))
    flags = logged_weights(default.stderr)
    assert buna(command.format(flags)).stdout == default.stdout
    others = logged_weights(buna(command.format("--unknown-penalty=1")).stderr)
    assert set(others.split()) - set(flags.split()) == {"--unknown-penalty=1"}


def errors_by_line(report):
    return {name: int(count) for name, count in re.findall(r"(\S+) +%WER \S+ \[ (\d+)", report)}


def test_tuning_helps_and_its_config_repeats_it(buna, tmp_path):
    command = "rnnlm-rescore --input=tsv --reference=ref --arpa=lm.arpa {} model tsv {}"
    default = errors_by_line(buna(command.format("", "default")).stdout)
    report = buna(command.format("--tune --write-config=conf", "tuned")).stdout
    tuned = errors_by_line(report)
    assert default["before"] == tuned["before"] == wrong(FIRST)
    assert tuned["oracle"] == 0
    assert tuned["after"] < default["after"]
    assert tuned["cross-validated"] < default["after"]
    write(buna, "line", report.splitlines()[-1])
    for config in ("conf", "line"):
        buna(command.format(f"--config={config}", "again"))
        assert (tmp_path / "again").read_text() == (tmp_path / "tuned").read_text()


def test_threads_change_no_byte(buna):
    write(buna, "many", tsv(toy_lists.recognise(1500, seed=6)[1]))
    assert objects(buna, "--num-threads=1", "many") == objects(buna, "--num-threads=4", "many")


def test_a_pipe_gets_each_answer_before_the_next_list(buna):
    command = ["timeout", "60", "rnnlm-rescore", "--input=jsonl", "model", "-", "-"]
    pipe = subprocess.PIPE
    with subprocess.Popen(
        command, cwd=buna.folder, env=buna.env, stdin=pipe, stdout=pipe, encoding="utf-8"
    ) as process:
        chosen = {}
        for line in jsonl(LISTS).splitlines():
            print(line, file=process.stdin, flush=True)
            key, _, chosen[key] = process.stdout.readline().strip().partition(" ")
        process.communicate()
    assert wrong(chosen) < wrong(FIRST) / 2


GOOD_JSON = '{"id": "u", "hypotheses": [{"text": "a", "score": -1}]}\n'


@pytest.mark.parametrize("threads", [1, 2])
def test_a_bad_request_is_answered_and_the_next_is_served(buna, threads):
    good = GOOD_JSON.strip().encode()
    requests = [
        (b'{"id": 1, "hypotheses": [{"text": "a"}, 7]}', 1, ":1: hypothesis 2"),
        (b"\xff\x00", None, ":3: "),
        (b'{"x": {"id": 2}, "id": "cut", "hypotheses": [{"te', "cut", "cut short"),
        (good.replace(b'"a"', b'"caf\xe9"'), "u", "not UTF-8"),
        (good.replace(b"-1", b"-1e308"), "u", "too large"),
        (good.replace(b"}]", b'}, {"text": "b"}]'), "u", 'no "score"'),
        (b"[" * 100000, None, "cut short"),
    ]
    flags = ["--input=jsonl", "--output=jsonl", f"--num-threads={threads}"]
    pipe = subprocess.PIPE
    with subprocess.Popen(
        ["timeout", "60", "rnnlm-rescore", *flags, "model", "-", "-"],
        cwd=buna.folder,
        env=buna.env,
        stdin=pipe,
        stdout=pipe,
        stderr=pipe,
    ) as process:

        def answer(line):
            process.stdin.write(line + b"\n")
            process.stdin.flush()
            return json.loads(process.stdout.readline())

        for line, key, message in requests:
            refusal = answer(line)
            assert list(refusal) == ["id", "error"] and refusal["id"] == key
            assert message in refusal["error"]
            assert answer(good)["hypotheses"][0]["text"] == "a"
        rest, log = process.communicate()
    assert (rest, process.returncode) == (b"", 255) and b"7 requests were bad" in log


def test_a_request_is_not_refused_for_earlier_ones(buna):
    costs = jsonl(changed(LISTS, score=lambda score: 20 - score))
    write(
        buna,
        "requests",
        costs + jsonl({"good": LISTS["u0"]}) + GOOD_JSON.replace(', "score": -1', ""),
    )
    result = buna.run("cat requests | rnnlm-rescore --input=jsonl --output=jsonl model - -")
    answers = [json.loads(line) for line in result.stdout.splitlines()]
    assert ["error" in answer for answer in answers[-3:]] == [True, False, False]


def test_a_few_lists_earn_less_weight(buna):
    weights = []
    for count in 1, 4, 10, 20:
        write(buna, "few", tsv({f"u{n}": LISTS["u0"] for n in range(count)}))
        log = buna("rnnlm-rescore --input=tsv model few -").stderr
        weights.append(float(re.search(r"are --weight=(\S+)", log)[1]))
    assert [w / weights[-1] for w in weights] == pytest.approx([0.1**0.5, 0.4**0.5, 1, 1], rel=1e-3)


def test_a_boosted_name_wins_on_any_scale_though_the_model_lacks_it(buna):
    write(buna, "names", "\ufeffZorblat\r\n\r\nunused phrase\r\n")
    named = LISTS | {
        "name": [("the cat on the hill sleeps", -4.0), ("the cat on Zorblat's hill sleeps", -4.1)]
    }
    for scale in 1, 1000:
        write(buna, "named", tsv(changed(named, score=lambda s, scale=scale: s * scale)))
        for model in "model", "stranger":
            plain = choices(buna, source="named", model=model)
            assert plain["name"] == named["name"][0][0]
            boosted = choices(buna, "--boost=names", "named", model)
            assert boosted["name"] == named["name"][1][0]
            assert {**boosted, "name": ""} == {**plain, "name": ""}


def test_a_boost_is_a_named_score_and_is_tuned(buna):
    write(buna, "names", "old river\nthe old\n")
    before, after = (objects(buna, f"--boost=names --boost-weight={w}") for w in (0, 2))
    for plain, boosted in zip(before, after, strict=True):
        totals = {one["text"]: one["total"] for one in plain["hypotheses"]}
        for one in boosted["hypotheses"]:
            assert one["total"] == pytest.approx(
                totals[one["text"]] + 2 * one["scores"].get("boost", 0)
            )
            assert "the old river" not in one["text"] or one["scores"]["boost"] >= 3
    write(buna, "names", "\n".join(["dort", "night", "tree"]))  # as often wrong as right
    flags = "--input=tsv --boost=names --reference=ref"
    default = logged_weights(buna(f"rnnlm-rescore {flags} model tsv out").stderr)
    tuned = buna(f"rnnlm-rescore {flags} --tune model tsv out").stdout
    weights = [float(re.search(r"--boost-weight=(\S+)", text)[1]) for text in (default, tuned)]
    assert weights[1] < weights[0]
    write(buna, "names", "fine\nAcme :3.0\n")
    assert "names:2:" in buna.refuses(f"rnnlm-rescore {flags} model tsv out")
    assert "needs --boost" in buna.refuses(
        "rnnlm-rescore --input=tsv --boost-weight=1 model tsv out"
    )


def test_tuning_calibrates_the_word_confidences(buna):
    def measure(flags):
        command = (
            f"rnnlm-rescore --input=tsv --output=jsonl --reference=ref {flags} stranger tsv out"
        )
        return float(re.search(r"cross-entropy of (\S+)", buna(command).stderr)[1])

    tuned = measure("--tune --write-config=conf")
    assert measure("--config=conf") == pytest.approx(tuned, abs=0.002)
    raw = measure(
        "--config=conf --confidence-temperature=0.01 --confidence-slope=1 --confidence-bias=0"
    )
    assert tuned > max(raw, 0.1)


@pytest.mark.parametrize(
    ("form", "text", "message"),
    [
        ("tsv", "u\t-1\ta\nu\thigh\tb\n", "bad:2: expected a score"),
        ("tsv", "u\t-1\ta\nu\tnan\tb\n", "bad:2: expected a score"),
        ("tsv", "u\t-1\ta\nv\t-1\ta\nu\t-2\tb\n", "bad:3: the utterance 'u' is in two places"),
        ("tsv", "u -1 a\n", "bad:1: expected `utterance<TAB>"),
        ("tsv", GOOD_JSON, "--input=jsonl"),
        ("tsv", "", "no utterances"),
        ("tsv", "id\tfile\tscore\ttext\n", "bad:1: the columns 'id' and 'file' could be the same"),
        ("jsonl", GOOD_JSON.replace("-1", "-Infinity"), "no finite number"),
        ("jsonl", GOOD_JSON.replace("score", "avg_logprob"), "has 'avg_logprob', but no"),
        ("jsonl", GOOD_JSON + GOOD_JSON[:30], "bad:2: the JSON is cut short"),
        ("jsonl", GOOD_JSON * 2, "bad:2: the utterance 'u' is in two places"),
        ("jsonl", "[1]\n", "bad:1: expected an object"),
        ("jsonl", GOOD_JSON.replace("-1", '"-1"'), "bad:1: the score of hypothesis 1 is no number"),
        ("jsonl", GOOD_JSON.replace("text", "words"), "bad:1: hypothesis 1 must be an object"),
        ("jsonl", "u\t-1\ta\n", "--input=tsv"),
        ("nbest", "1-2-3\t-1\ta b\n", "--input=tsv"),
        ("nbest", "1272-0003 0 1 a\n1272-0003 0 2 b\n", "lacks a rank"),
        ("nbest", "1272-0000 0 1 a\n1272-0001 0 2 b\n", "does not end in a rank"),
        ("espnet", "", "decoding directory"),
    ],
)
def test_bad_input_is_named_and_replaces_nothing(buna, tmp_path, form, text, message):
    write(buna, "bad", text)
    write(buna, "out", "old")
    assert message in buna.refuses(f"rnnlm-rescore --input={form} --output=text model bad out")
    assert (tmp_path / "out").read_text() == "old"


@pytest.mark.parametrize("form", ["tsv", "nbest"])
@pytest.mark.parametrize("kept", [0, 1])
def test_a_hypothesis_gains_nothing_by_stopping_early(buna, form, kept):
    lists = {
        key: [*pairs, (" ".join(pairs[0][0].split()[:kept]), pairs[-1][1] - 0.01)]
        for key, pairs in LISTS.items()
    }
    write(buna, "cut", {"tsv": tsv, "nbest": nbest}[form](lists))
    chosen = choices(buna, source="cut", form=form)
    assert all(len(text.split()) > kept for text in chosen.values())
    assert wrong(chosen) <= wrong(choices(buna)) + 2


def test_a_columns_own_name_wins_and_a_cost_is_a_cost(buna):
    for header, rows in {
        "id utterance transcript am_score score text": ["1 u said 0 -9 bad", "2 u said -9 0 good"],
        "utterance cost text": ["u 9 bad", "u 1 good"],
    }.items():
        write(buna, "table", "\n".join([header, *rows]).replace(" ", "\t"))
        assert choices(buna, "--weight=0", "table") == {"u": "good"}


def test_the_logged_weights_of_kaldis_lists_repeat_the_run(buna):
    default = buna("rnnlm-rescore --input=nbest --output=text model nbest -")
    again = choices(buna, logged_weights(default.stderr), "nbest", form="nbest")
    assert keyed(again) == default.stdout


def test_a_backward_model_that_earns_nothing_changes_nothing(buna):
    buna(f"{FIT} --epochs=2 --reverse salad useless")
    assert choices(buna, "--backward-model=useless") == choices(buna)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        ("rm -r output.1", "lacks output.1"),
        ("touch keys.3.scp", "lacks output.3"),
        ("cat output.*/1best_recog/text >keys.2.scp", "did not finish"),
    ],
)
def test_an_espnet_job_that_is_missing_or_unfinished_is_refused(buna, damage, message):
    buna(f"cd espnet/logdir; {damage}")
    assert message in buna.refuses("rnnlm-rescore --input=espnet model espnet out")


def test_an_espnet_file_that_lacks_a_line_is_named(buna):
    buna("sed -i 3d espnet/logdir/output.1/2best_recog/score")
    assert "2best_recog/score:3" in buna.refuses("rnnlm-rescore --input=espnet model espnet out")


def test_the_manuals_commands(buna, tmp_path):
    buna("""mkdir exp; mv model exp; cp tsv dev.tsv; cp tsv test.tsv; cp ref dev.ref
        cp ref test.ref; cp jsonl whisper.jsonl; xz lm.arpa; mv backward exp""")
    printed = buna("".join(examples((ROOT / "docs/lists.md").read_text(encoding="utf-8")))).stdout
    assert "cross-validated" in printed
    assert "Difference" in printed
    assert json.loads((tmp_path / "rescored.jsonl").read_text().splitlines()[0])["id"] == "u0"


def test_the_guide_for_espnet(buna):
    buna("""mkdir -p decode data/dev data/test; cp train train.txt
        for set in dev test; do cp -r espnet decode/$set; cp ref data/$set/text; done""")
    commands = example("guides/espnet.md", "ESPnet")
    result = buna(commands.replace("rnnlm-fit --time-limit=600", FIT))
    assert "by default earns" not in result.stderr
    printed = result.stdout
    before, after, _ = map(float, re.findall(r"%WER (\S+)", printed)[-3:])
    assert after < before / 2


def test_the_librispeech_recipe_runs(buna):
    buna("""mkdir data; xz <train >data/train.txt.xz; cp lm.arpa data
        for set in dev_clean dev_other test_clean; do
          sed "s/^/$set-/" tsv | gzip >data/$set.tsv.gz; sed "s/^/$set-/" ref >data/$set.ref
        done
        cp jsonl data/clips.whisper.jsonl; cp ref data/clips.ref""")
    recipe = f"BUNA_BUILD={BUILD} {ROOT}/egs/librispeech/run.sh --data data --dir exp"
    table = buna(f"{recipe} --model model --arpa lm.arpa").stdout
    rows = [line.split("|")[2:-1] for line in table.splitlines()[2:] if line.startswith("|")]
    first, *others = ([float(cell) for cell in row if cell.strip()] for row in rows)
    assert len(first) == 4
    assert len(others) == 7
    assert all(after < before for row in others for after, before in zip(row, first, strict=False))
    buna(f"{recipe} --epochs 1; test -s exp/model/final.raw")


def test_an_unknown_word_that_is_spelt_plausibly_beats_a_garbled_one(buna):
    lists = {**LISTS, "x": [("the zqxkv sleeps", -1), ("the kinder sleeps", -1.01)]}
    write(buna, "names", tsv(lists))
    assert choices(buna, source="names")["x"] == "the kinder sleeps"
    assert choices(buna, "--spelling-weight=0", "names")["x"] == "the zqxkv sleeps"


@pytest.mark.parametrize("agreeing", [True, False])
def test_tuning_warns_if_it_does_harm_on_other_utterances(buna, tmp_path, agreeing):
    """If the halves disagree on length, any fifth is held out from a majority against it."""
    rows = "u{0}\t-1\ta b\nu{0}\t-1.01\ta\n"
    (tmp_path / "halves").write_text("".join(rows.format(n) for n in range(500)))
    said = ["a"] * 250 + ["a" if agreeing else "a b"] * 250
    (tmp_path / "ref").write_text("".join(f"u{n} {text}\n" for n, text in enumerate(said)))
    result = buna(
        "rnnlm-rescore --input=tsv --reference=ref --tune --word-penalty=50 model halves out"
    )
    errors = errors_by_line(result.stdout)
    assert (errors["cross-validated"] > errors["before"]) != agreeing
    assert ("more errors than the recogniser alone" in result.stderr) != agreeing
