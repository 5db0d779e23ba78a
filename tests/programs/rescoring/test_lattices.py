"""The rescoring programs on small lattices whose every path can be scored by itself."""

import gzip
import itertools
import math
import re
import subprocess
from random import Random

import numpy as np
import pytest
from conftest import unsanitized
from integration.manual import example
from kaldi_files import write_matrix
from lattice_files import (
    ID,
    KNOWN,
    WORDS,
    Trigram,
    all_paths,
    assert_same_paths,
    make_model,
    random_lattice,
    word_costs,
    write_words,
)

FILES = "model/word_embedding.final.mat model/final.raw"
ADD = "lattice-lmrescore-kaldi-rnnlm --bos-symbol=1 --eos-symbol=2"
PRUNED = "lattice-lmrescore-kaldi-rnnlm-pruned --bos-symbol=1 --eos-symbol=2"
RESCORE = "rnnlm-rescore --old-lm=lm.arpa --weight=0.5"
EXACT = "--max-ngram-order=0 --beam=1000"
# Each takes IN and OUT, prunes nothing, and gives the RNNLM half of the weight.
INTERPOLATING = [
    f"{PRUNED} --max-ngram-order=100 --lattice-compose-beam=1000 G.fst {FILES}",
    f"{RESCORE} {EXACT} model",
    f"{RESCORE} {EXACT} --old-lm=G.fst model",
]
ADDING = f"{ADD} --lm-scale=0.5 --max-ngram-order=100 {FILES}"
GOOD = "good \n0 1 5 1,2,7\n0 1 6 2,1,8\n1\n\n"
TRIGRAM = Trigram(Random(1))


@pytest.fixture(autouse=True)
def _models(buna, tmp_path):
    make_model(buna, "model", seed=1)
    (tmp_path / "lm.arpa").write_text(TRIGRAM.arpa())
    (tmp_path / "G.fst").write_bytes(TRIGRAM.fst())


def run_on(buna, command, archive):
    """The output's paths, and the log."""
    (buna.folder / "in.txt").write_text(archive)
    result = buna(f"{command} ark:in.txt ark,t:-")
    return all_paths(result.stdout), result.stderr


def with_costs(paths, change):
    return {key: [(*p[:3], p[3] + change(p[0])) for p in some] for key, some in paths.items()}


def rnnlm_costs(buna, paths, model="model", direction=1):
    sentences = {path[0][::direction] for some in paths.values() for path in some}
    return {s[::direction]: sum(costs) for s, costs in word_costs(buna, sentences, model).items()}


def interpolated(buna, archive):
    paths = all_paths(archive)
    costs = rnnlm_costs(buna, paths)
    return with_costs(paths, lambda words: 0.5 * (costs[words] - TRIGRAM.cost(words)))


def random_archive(seed, count=25):
    random = Random(seed)
    return "".join(random_lattice(random, f"u{number}") for number in range(count))


@pytest.mark.parametrize("command", INTERPOLATING)
def test_every_path_costs_its_sentences_score(buna, command):
    archive = random_archive(2)
    assert_same_paths(run_on(buna, command, archive)[0], interpolated(buna, archive))


def test_adding_keeps_the_best_path_of_each_sentence(buna):
    archive = random_archive(3)
    best = {}
    for key, paths in all_paths(archive).items():
        groups = itertools.groupby(paths, key=lambda path: path[0])
        best[key] = [min(group, key=lambda path: path[2] + path[3] / 0.5) for _, group in groups]
    assert best != all_paths(archive)
    costs = rnnlm_costs(buna, best)
    wanted = with_costs(best, lambda words: 0.5 * costs[words])
    assert_same_paths(run_on(buna, ADDING, archive)[0], wanted)
    assert_same_paths(run_on(buna, f"{ADD} --lm-scale=0 {FILES}", archive)[0], all_paths(archive))


def test_backward_model_and_word_penalty(buna):
    make_model(buna, "back", seed=2)
    archive = random_archive(4)
    paths = all_paths(archive)
    forward, backward = rnnlm_costs(buna, paths), rnnlm_costs(buna, paths, "back", -1)
    wanted = with_costs(
        paths,
        lambda s: 0.5 * (0.75 * forward[s] + 0.25 * backward[s] - TRIGRAM.cost(s)) + 2 * len(s),
    )
    options = "--backward-model=back --backward-share=0.25 --word-penalty=2"
    assert_same_paths(run_on(buna, f"{RESCORE} {EXACT} {options} model", archive)[0], wanted)


def test_a_beam_drops_paths_and_keeps_the_costs_of_the_rest(buna):
    archive = random_archive(5)
    wanted = interpolated(buna, archive)
    got = run_on(buna, f"{RESCORE} --max-ngram-order=0 --beam=2 model", archive)[0]
    assert len(got) <= sum(map(len, got.values())) < sum(map(len, wanted.values())) / 2
    for key, paths in got.items():
        for path in paths:
            assert any(p[:2] == path[:2] and abs(p[3] - path[3]) < 2e-3 for p in wanted[key])


def test_threads_change_nothing(buna, tmp_path):
    (tmp_path / "in.txt").write_text(random_archive(6, count=200))
    command = f"{PRUNED} --num-threads={{}} G.fst {FILES} ark:in.txt ark,t:-"
    assert buna(command.format(1)).stdout == buna(command.format(5)).stdout


def test_a_result_comes_before_the_next_lattice_is_sent(buna):
    command = f"{PRUNED} --num-threads=3 G.fst {FILES} ark:- ark,t:-"
    pipe = subprocess.PIPE
    with subprocess.Popen(
        ["timeout", "60", *command.split()], cwd=buna.folder, env=buna.env, stdin=pipe, stdout=pipe
    ) as process:
        process.stdin.write(GOOD.encode())
        process.stdin.flush()
        assert process.stdout.readline() == b"good \n"
        process.communicate()
    assert process.returncode == 0


@pytest.mark.parametrize("command", [*INTERPOLATING, ADDING])
class TestOddLattices:
    def test_dead_ends_change_nothing(self, buna, command):
        dead_ends = GOOD.replace("1\n\n", "0 2 7 0,0,\n2 3 8\n3 2 9\n1\n\n")
        assert run_on(buna, command, dead_ends)[0] == run_on(buna, command, GOOD)[0]

    def test_a_dead_end_needs_no_closing_line(self, buna, command):
        dead_end = GOOD.replace("1\n\n", "0 2 7 0,0,\n1\n")
        assert run_on(buna, command, dead_end)[0] == run_on(buna, command, GOOD)[0]

    def test_an_arc_of_huge_cost_is_left_out(self, buna, command):
        huge = GOOD.replace("1\n\n", "0 1 7 3,3.4e38,\n1\n\n")
        assert run_on(buna, command, huge)[0] == run_on(buna, command, GOOD)[0]

    def test_one_state_no_states_and_a_cycle(self, buna, command):
        archive = f"one \n0\n\nnone \n\ncycle \n0 1 5\n1 0 6\n1\n\nloop \n0 0 5\n0\n\n{GOOD}"
        paths, log = run_on(buna, command, archive)
        end = word_costs(buna, [()])[()][0] - (command != ADDING) * TRIGRAM.cost(())
        assert list(paths) == ["one", "none", "cycle", "loop", "good"]
        assert paths["one"] == [((), (), 0, pytest.approx(0.5 * end, abs=1e-4))]
        assert paths["none"] == []
        unrolled = "cycle \n0 1 5\n1 2 6\n2 3 5\n1\n3\n\nloop \n0 1 5\n0\n1\n\n"
        assert_same_paths(
            {k: paths[k] for k in ("cycle", "loop")}, run_on(buna, command, unrolled)[0]
        )
        for warning in (
            "none: its lattice is empty",
            "cycle: its lattice has a cycle",
            "loop: its",
        ):
            assert warning in log

    def test_a_word_beyond_the_vocabulary(self, buna, command, tmp_path):
        (tmp_path / "in.txt").write_text(f"{GOOD}odd \n0 1 {len(WORDS)}\n1\n\n")
        message = buna.refuses(f"{command} ark:in.txt ark:out")
        assert "odd" in message
        assert f"id {len(WORDS)}" in message
        assert not (tmp_path / "out").exists()

    def test_text_as_windows_saves_it(self, buna, command):
        saved = "\ufeff" + (GOOD + GOOD.replace("good ", "next")).rstrip().replace("\n", " \r\n")
        paths = run_on(buna, command, saved)[0]
        assert paths["good"] == paths["next"] == run_on(buna, command, GOOD)[0]["good"]


@pytest.mark.parametrize("command", INTERPOLATING)
def test_a_word_that_the_old_lm_lacks(buna, command):
    odd = f"odd \n0 1 5 1,2,3\n0 1 {ID['rare']} 50,60,7\n1\n\n"
    paths, log = run_on(buna, command, odd + GOOD)
    assert_same_paths(paths, interpolated(buna, "odd \n0 1 5 1,2,3\n1\n\n" + GOOD))
    assert "utterance odd" in log
    assert ("id 10" if "pruned" in command else "rare") in log


@pytest.mark.parametrize("command", [f"{PRUNED} G.fst {FILES}", ADDING])
def test_nothing_rescored_is_a_failure(buna, command):
    result = buna.run(f"printf 'none \\n\\n' | {command} ark:- ark:/dev/null")
    assert result.returncode == 1
    assert result.stderr.endswith("0 lattices, failed for 1\n")


def write_sausage(path, length):
    arcs = (f"{i} {i + 1} {ID[w]} {0 if w == 'c' else 99},0," for i in range(length) for w in KNOWN)
    path.write_text("\n".join(["dense ", *arcs, str(length), ""]))


@pytest.mark.parametrize("limit", [1, 2000])
@pytest.mark.parametrize("command", [*INTERPOLATING[:2], ADDING])
def test_a_dense_lattice_keeps_to_the_limit_and_has_its_best_path(buna, tmp_path, command, limit):
    write_sausage(tmp_path / "in.txt", 40)
    program, options = command.split(maxsplit=1)
    buna(f"{program} --max-arcs={limit} {options} ark:in.txt ark,t:out")
    assert (tmp_path / "out").read_text().count("\n") <= max(limit, 41) + 2
    best = buna(f"{RESCORE} --weight=0 --output=text model ark:out -").stdout
    assert best == "dense" + " c" * 40 + "\n"


def test_a_lattice_that_cannot_be_determinized_is_pruned(buna, tmp_path):
    random, width, layers = Random(9), 8, 30
    steps = itertools.product(range(layers), range(width), range(width))
    arcs = [
        f"{n * width + i} {(n + 1) * width + j} {random.choice([0, 5, 6])} {random.random()},0,1"
        for n, i, j in steps
    ]
    (tmp_path / "in.txt").write_text("\n".join(["tangle ", *arcs, str(layers * width), "\n"]))
    log = buna(f"{ADD} --max-arcs=20000 {FILES} ark:in.txt ark,t:out").stderr
    assert "Pruning utterance tangle" in log
    assert layers < (tmp_path / "out").read_text().count("\n") < 20000


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (f"{PRUNED} --acoustic-scale=0 G.fst {FILES}", "other than 0"),
        (f"{PRUNED} --use-const-arpa G.fst {FILES}", "not a G.carpa"),
        (f"{PRUNED} lm.arpa {FILES}", "not an OpenFst file"),
        (f"lattice-lmrescore-kaldi-rnnlm {FILES}", "--bos-symbol and --eos-symbol are required"),
        ("rnnlm-rescore model", "--old-lm is required"),
        (f"{RESCORE} --weight=8 model", "from 0 to 1"),
        (f"{RESCORE} --tune model", "--tune needs --reference"),
        (f"{RESCORE} --nbest-size=5 model", "needs --output=nbest"),
        (f"{RESCORE} --output=text model", "plain file name"),
        (f"{RESCORE} --reference=lm.arpa model", "lm.arpa"),
    ],
)
def test_refusals(buna, tmp_path, options, message):
    (tmp_path / "in.txt").write_text(GOOD)
    assert message in buna.refuses(f"{options} ark:in.txt ark:out")
    assert not (tmp_path / "out").exists()


def test_labels_map_to_words_by_spelling(buna, tmp_path):
    write_words(tmp_path / "words.txt", ["<eps>", "b", "new", "a"])
    (tmp_path / "new.arpa").write_text(TRIGRAM.arpa().replace("\tc", "\tnew").replace(" c", " new"))
    command = f"{RESCORE} --old-lm=new.arpa --words=words.txt --unknown-penalty=3 model"
    paths = run_on(buna, command, "u \n0 1 3\n1 2 2\n2 3 1\n3\n\n")[0]
    (costs,) = word_costs(buna, [(ID["a"], ID["<unk>"], ID["b"])]).values()
    wanted = 0.5 * (sum(costs) + 3 - TRIGRAM.cost([ID["a"], ID["c"], ID["b"]]))
    assert_same_paths(paths, {"u": [((3, 2, 1), (), 0, wanted)]})


def parse_nbest(text):
    rows = [line.split() for line in text.splitlines()]
    return [(key, float(graph), float(acoustic), words) for key, graph, acoustic, *words in rows]


def test_hypotheses_that_differ_in_the_first_word_and_an_empty_one(buna, tmp_path):
    (tmp_path / "nbest").write_text("u-v-1 1 0 a b c\nu-v-2 200 0 d b c\nu-v-3 100 0\nw-1 0 5 e\n")
    got = parse_nbest(buna(f"{RESCORE} --input=nbest --output=nbest model nbest -").stdout)
    rows = [
        ("u-v-1", 1, 0, "abc"),
        ("u-v-2", 100, 0, ""),
        ("u-v-3", 200, 0, "dbc"),
        ("w-1", 0, 5, "e"),
    ]
    for result, (key, graph, acoustic, words) in zip(got, rows, strict=True):
        ids = tuple(ID[word] for word in words)
        terms = word_costs(buna, [ids])[ids]
        assert len(terms) == len(words) + 1
        graph = pytest.approx(graph + 0.5 * (sum(terms) - TRIGRAM.cost(ids)), abs=1e-3)
        assert result == (key, graph, acoustic, list(words))


def test_hypotheses_that_begin_or_end_alike_get_their_own_scores(buna, tmp_path):
    make_model(buna, "back", seed=2)
    draw = Random(5)
    texts = ["a b c d e a b", "a b c d e c b", "a b c d e a", "a b c", "a", "", "a b c d e a b"]
    texts += [" ".join(draw.choices("ab", k=draw.randint(3, 8))) for _ in range(40)]
    rows = [f"0 {rank} {text}\n" for rank, text in enumerate(texts, 1)]
    (tmp_path / "list").write_text("".join(f"u-{n} {row}" for n, row in enumerate(rows, 1)))
    (tmp_path / "alone").write_text("".join(f"u{n}-1 {row}" for n, row in enumerate(rows)))
    command = f"{RESCORE} --input=nbest --output=nbest --nbest-size=99 --backward-model=back"

    def costs(name):
        printed = buna(f"{command} --backward-share=0.5 --missing-penalty=0 model {name} -").stdout
        rows = reversed(parse_nbest(printed))
        return {tuple(words): (graph, acoustic) for _, graph, acoustic, words in rows}

    together, alone = costs("list"), costs("alone")
    assert len(alone) == len(set(texts))
    assert together == {words: pytest.approx(pair, abs=1e-3) for words, pair in alone.items()}


@pytest.mark.parametrize("backward", ["", "--backward-model=back --backward-share=0.5"])
def test_each_hypothesis_pays_for_its_own_missing_words(buna, tmp_path, backward):
    make_model(buna, "back", seed=2)
    rows = ["1 a b c d e a", "1 a b c", "1.5 a b c", "1 a b", "1"]
    (tmp_path / "list").write_text("".join(f"u-{n} 0 {row}\n" for n, row in enumerate(rows, 1)))

    def costs(penalty):
        options = f"--input=nbest --output=nbest --weight=0.4 --missing-penalty={penalty}"
        printed = buna(f"rnnlm-rescore {options} {backward} model list -").stdout
        return {len(words): graph for _, graph, _, words in parse_nbest(printed)}

    free, charged = costs(0), costs(10)
    paid = {length: charged[length] - free[length] for length in free}
    assert paid == pytest.approx({6: 0, 3: 4, 2: 8, 0: 16}, abs=1e-3)


def test_the_first_of_equally_good_hypotheses_wins(buna, tmp_path):
    (tmp_path / "list").write_text("u-1 0 1 a xx d e\nu-2 0 1 a yy d e\nu-3 0 1 a zz d e\n")
    printed = buna("rnnlm-rescore --input=nbest --output=text --weight=0.4 model list -").stdout
    assert printed == "u a xx d e\n"


def test_nbest_lists_are_the_best_distinct_sentences(buna, tmp_path):
    archive = random_archive(7)
    (tmp_path / "in.txt").write_text(archive)
    command = f"{RESCORE} {EXACT} --output=nbest --nbest-size=4"
    text = buna(f"{command} model ark:in.txt -").stdout
    wanted = []
    for key, paths in interpolated(buna, archive).items():
        ranked = dict.fromkeys(p[0] for p in sorted(paths, key=lambda p: p[3] + 0.1 * p[2]))
        wanted += [(f"{key}-{n}", [WORDS[i] for i in s]) for n, s in enumerate(list(ranked)[:4], 1)]
    assert [(row[0], row[3]) for row in parse_nbest(text)] == wanted
    buna(f"{command} model ark:in.txt ark:nbest.ark")
    again = buna(f"{command} --weight=0 --input=nbest model ark:nbest.ark -").stdout
    assert [(row[0], row[3]) for row in parse_nbest(again)] == wanted
    assert "more than one path" in buna.refuses(
        f"sed 's/good/good-1/' <<<'{GOOD}' | {command} --input=nbest model ark:- -"
    )


def test_lattices_that_are_searched_together_get_what_they_would_alone(buna, tmp_path):
    """Each has words of its own that no model knows, and which so share labels."""
    draw = Random(3)
    rows = [
        f"u{i}-{rank} {rank} 0 {' '.join(draw.choices([*'abcd', f'x{i}', f'y{i % 3}'], k=4))}\n"
        for i in range(70)
        for rank in (1, 2, 3)
    ]
    (tmp_path / "nbest").write_text("".join(rows))
    command = "rnnlm-rescore --input=nbest --output=nbest --weight=0.7 model"
    together = buna(f"{command} nbest -").stdout
    assert together == buna(f"cat nbest | {command} - -").stdout
    assert " x69" in together


def test_state_is_carried_within_a_recording(buna, tmp_path):
    (tmp_path / "nbest").write_text("p-1 0 900 c\np-2 0 0 a b\nq-1 0 0 d\nr-1 0 0 d\n")
    (tmp_path / "segments").write_text("p one 0 1\nq one 1 2\nr two 0 1\n")
    options = "--input=nbest --output=nbest --nbest-size=1 --weight=1 --recordings=segments"
    _, carried, fresh = parse_nbest(buna(f"rnnlm-rescore {options} model nbest -").stdout)
    long, short = (ID["a"], ID["b"], ID["<s>"], ID["d"]), (ID["d"],)
    costs = word_costs(buna, [long, short])
    running = buna("printf 'a b\nd\n' | rnnlm-score --running-text --normalize-probs=false model")
    assert carried[1] == pytest.approx(-float(running.stdout.split()[1]), abs=1e-3)
    assert carried[1] > sum(costs[long][3:])  # the cache has no d
    assert fresh[1] == pytest.approx(sum(costs[short]), abs=1e-3)
    assert abs(carried[1] - fresh[1]) > 0.01


@pytest.mark.parametrize("has_lm_scores", [True, False])
def test_htk_lattices(buna, tmp_path, has_lm_scores):
    ids = (ID["a"], ID["b"])
    score = f"l={-TRIGRAM.cost(ids) / math.log(10)}" if has_lm_scores else ""
    slf = f"base=10\nN=3 L=2\nI=0\nI=1\nI=2\nJ=0 S=0 E=1 W=a a=-2 {score}\nJ=1 S=1 E=2 W=b a=-1\n"
    (tmp_path / "slf").mkdir()
    (tmp_path / "slf/x.1.lat.gz").write_bytes(gzip.compress(slf.encode()))
    (tmp_path / "list").write_text("x.1 slf/x.1.lat.gz\n")
    graph = 0.5 * (sum(word_costs(buna, [ids])[ids]) + TRIGRAM.cost(ids))
    for source in ("slf", "slf/x.1.lat.gz", "scp:list"):
        paths = all_paths(buna(f"{RESCORE} --input=slf model {source} ark,t:-").stdout)
        assert_same_paths(paths, {"x.1": [(ids, (), 3 * math.log(10), graph)]})
    without_old_lm = "rnnlm-rescore --weight=0.5 --input=slf model slf ark,t:-"
    if has_lm_scores:
        assert_same_paths(all_paths(buna(without_old_lm).stdout), paths)
    else:
        assert "no language model scores" in buna.refuses(without_old_lm)


def test_error_rates(buna, tmp_path):
    (tmp_path / "nbest").write_text("u-1 0 0 a b\nu-2 900 0 a c d\nv-1 0 0 e novel e\nw-1 0 0 a\n")
    (tmp_path / "ref").write_text("u a c d\nv e novel\nabsent a\n")
    result = buna("rnnlm-rescore --input=nbest --output=text --reference=ref model nbest out")
    assert result.stdout == (
        "before %WER 60.00 [ 3 / 5, 1 ins, 1 del, 1 sub ]\n"
        "after  %WER 60.00 [ 3 / 5, 1 ins, 1 del, 1 sub ]\n"
        "oracle %WER 20.00 [ 1 / 5, 1 ins, 0 del, 0 sub ]\n"
    )
    assert "leave out 1 utterances" in result.stderr
    assert (tmp_path / "out").read_text() == "u a b\nv e novel e\nw a\n"


def test_before_is_the_recognisers_own_choice(buna, tmp_path):
    (tmp_path / "nbest").write_text("u-1 0 1 a b c\nu-2 0 2 a b\n")
    (tmp_path / "ref").write_text("u A B, C.\n")
    (tmp_path / "lat").write_text("u \n0 1 5\n1 2 6\n2 3 7\n2 0,1,\n3\n\n")
    for source in ("--input=nbest model nbest", "--old-lm=lm.arpa model ark:lat"):
        printed = buna(
            f"rnnlm-rescore --output=text --word-penalty=50 --reference=ref {source} out"
        )
        assert printed.stdout.startswith(
            "before %WER 0.00 [ 0 / 3, 0 ins, 0 del, 0 sub ]\nafter  %WER 33"
        )


def test_an_old_lm_with_other_words_needs_the_word_list(buna, tmp_path):
    (tmp_path / "in.txt").write_text(GOOD)
    (tmp_path / "new.arpa").write_text(TRIGRAM.arpa().replace("\tc", "\tnew").replace(" c", " new"))
    assert "as --words" in buna.refuses("rnnlm-rescore --old-lm=new.arpa model ark:in.txt ark:out")


def test_tuning_finds_the_weights_that_chose_the_references(buna, tmp_path):
    (tmp_path / "in.txt").write_text(random_archive(8, count=100))
    command = f"{RESCORE} --output=text {{}} model ark:in.txt {{}}"
    buna(command.format("--weight=0.2 --acoustic-scale=0.15 --word-penalty=-2", "ref"))

    def errors(report):
        return int(report.splitlines()[1].split()[4])

    untuned = buna(command.format("--reference=ref", "out")).stdout
    tuned = buna(command.format("--reference=ref --tune", "tuned")).stdout
    assert errors(tuned) < errors(untuned) / 4
    flags = tuned.splitlines()[-1]
    assert tuned.startswith(buna(command.format(f"--reference=ref {flags}", "again")).stdout)
    assert (tmp_path / "again").read_text() == (tmp_path / "tuned").read_text()


def test_the_manuals_commands(buna, tmp_path):
    (tmp_path / "in.txt").write_text(GOOD)
    # An old model's format is told from its content, so ARPA can stand in for G.carpa.
    buna("""mkdir lang dev test; echo good b >dev/text
        cp lm.arpa lang/G.carpa; cp model/config/words.txt lang
        gzip <in.txt | tee dev/lat.1.gz >test/lat.1.gz""")
    (tmp_path / "train.txt").write_text("".join(f"b {'c ' * n}\n" for n in range(20)) * 5)
    commands = example("guides/kaldi.md", "Rescore lattices")
    assert "--weight=" in buna(commands.replace("--time-limit=600", "--epochs=10")).stdout
    assert (tmp_path / "test.hyp").read_text() == "good b\n"


def test_a_model_that_reads_the_wrong_way_is_refused(buna, tmp_path):
    (tmp_path / "in.txt").write_text(GOOD)
    (tmp_path / "text").write_text("a b c\nb c d e\n" * 20)
    fit = "rnnlm-fit --use-gpu=no --epochs=1 --dev=text"
    buna(f"{fit} text forward; {fit} --reverse text backward")
    command = f"{RESCORE} --words=model/config/words.txt --backward-model={{}} ark:in.txt ark:out"
    assert "reads backward" not in buna(command.format("backward forward")).stderr
    assert "reads forward" in buna.refuses(command.format("forward forward"))
    assert "trained with --reverse" in buna.refuses(command.format("backward backward"))


def chain_slf(words, header=""):
    nodes = "".join(f"I={n}\n" for n in range(len(words) + 1))
    links = "".join(f"J={n} S={n} E={n + 1} W={word} a=-1\n" for n, word in enumerate(words))
    return f"{header}\nN={len(words) + 1} L={len(words)}\n{nodes}{links}"


def test_weights_tuned_without_any_old_lm_can_be_used(buna, tmp_path):
    (tmp_path / "slf").mkdir()
    for scale in range(1, 9):
        links = f"J=0 S=0 E=1 W=a a={-5 * scale}\nJ=1 S=0 E=1 W=b\n"
        (tmp_path / f"slf/a{scale}").write_text(f"N=2 L=2\nI=0\nI=1\n{links}")
        links = f"J=0 S=0 E=1 W=b a={-5 * scale}\nJ=1 S=0 E=1 W=a\n"
        (tmp_path / f"slf/b{scale}").write_text(f"N=2 L=2\nI=0\nI=1\n{links}")
    (tmp_path / "ref").write_text("".join(f"a{n} b\nb{n} a\n" for n in range(1, 9)))
    command = "rnnlm-rescore --input=slf --output=text --reference=ref {} model slf out"
    assert "--weight=1" in buna.refuses(command.format("--tune"))
    tuned = buna(command.format("--tune --weight=1")).stdout
    assert tuned.startswith(buna(command.format(tuned.splitlines()[-1])).stdout)


def test_an_empty_slf_file_needs_no_old_lm(buna, tmp_path):
    (tmp_path / "slf").mkdir()
    (tmp_path / "slf/full").write_text(chain_slf(["a l=-1"]))
    (tmp_path / "slf/none").write_text("N=0 L=0\n")
    assert buna("rnnlm-rescore --input=slf --output=text model slf -").stdout == "full a\nnone\n"


def test_slf_must_be_utf8(buna, tmp_path):
    (tmp_path / "slf").write_bytes(chain_slf(["é"]).encode("latin-1"))
    assert "slf:5" in buna.refuses(f"{RESCORE} --input=slf --output=text model slf out")


@pytest.mark.parametrize(
    "files",
    [
        "--output=text model 'ark:gunzip -c lat.*.gz |' lat.1.gz",
        "model 'ark:gunzip <lat.1.gz |' 'ark:| gzip >lat.1.gz'",
        "model ark:lat.1.gz 'ark:| gzip > \"./lat.1.gz\"'",
    ],
)
def test_an_input_within_a_command_is_no_output(buna, tmp_path, files):
    packed = gzip.compress(GOOD.encode())
    (tmp_path / "lat.1.gz").write_bytes(packed)
    assert "both an input and an output" in buna.refuses(f"{RESCORE} {files}")
    assert (tmp_path / "lat.1.gz").read_bytes() == packed


def test_an_slf_file_with_no_possible_path_stops_no_other(buna, tmp_path):
    (tmp_path / "slf").mkdir()
    for name, scores in (("u", "a=-inf l=-2"), ("v", "a=-1 l=-2")):
        (tmp_path / f"slf/{name}.slf").write_text(chain_slf("a").replace("a=-1", scores))
    assert "v a\n" in buna("rnnlm-rescore --input=slf --output=text model slf -").stdout


def test_an_utterance_that_comes_twice_is_refused(buna, tmp_path):
    (tmp_path / "nbest").write_text("u-1 0 0 a\nv-1 0 0 b\nu-2 0 0 c\nv-2 0 0 d\n")
    (tmp_path / "slf").mkdir()
    for name in "xy":
        (tmp_path / "slf" / name).write_text(chain_slf("ab", "UTTERANCE=u"))
    for form in ("nbest", "slf"):
        message = buna.refuses(f"{RESCORE} --input={form} --output=text model {form} out")
        assert re.search(f"{form}.* the utterance 'u' (comes )?twice", message)
        assert not (tmp_path / "out").exists()


def test_references_may_have_sentence_marks(buna, tmp_path):
    (tmp_path / "nbest").write_text("u-1 0 0 <s> a b </s>\n")
    (tmp_path / "ref").write_text("u <s> a b </s>\n")
    result = buna("rnnlm-rescore --input=nbest --output=text --reference=ref model nbest out")
    assert "after  %WER 0.00 [ 0 / 2," in result.stdout


def test_a_model_that_knows_none_of_the_words_gets_a_warning(buna, tmp_path):
    for words, warned in (("a b novel", False), ("A B C", False), ("xx yy zz", True)):
        (tmp_path / "nbest").write_text(f"u-1 0 0 {words}\n")
        log = buna("rnnlm-rescore --input=nbest --output=text model nbest out").stderr
        assert ("knows only 0 of the best paths' 3 words" in log) == warned
        assert ("WARNING" in log) == warned


@pytest.mark.parametrize("command", [f"{PRUNED} G.fst {FILES}", f"{RESCORE} model"])
def test_models_that_disagree_widely_get_a_warning(buna, tmp_path, command):
    # Every word costs 0 now, or ln 10 once normalized.
    write_matrix(tmp_path / "model/word_embedding.final.mat", np.zeros((len(WORDS), 8)))
    assert 3 < TRIGRAM.cost([5]) / 2 < 3 + math.log(10)
    program, options = command.split(maxsplit=1)
    for normalize in ("true", "false"):
        log = run_on(
            buna, f"{program} --normalize-probs={normalize} {options}", "u \n0 1 5 50,0,\n1\n\n"
        )[1]
        assert ("may be reading the wrong words" in log) == (normalize == "false")


def test_the_oracle_does_not_depend_on_the_limits(buna, tmp_path):
    write_sausage(tmp_path / "in.txt", 40)
    (tmp_path / "ref").write_text("dense" + " a b d e" * 10)
    report = buna(
        f"{RESCORE} --max-arcs=1 --output=text --reference=ref model ark:in.txt out"
    ).stdout
    assert "after  %WER 100.00" in report
    assert "oracle %WER 0.00" in report


@unsanitized
def test_a_low_limit_also_holds_for_the_old_lm(buna, tmp_path):
    write_sausage(tmp_path / "in.txt", 5000)
    command = f"{PRUNED} --num-threads=1 --max-arcs=100 G.fst {FILES} ark:in.txt ark,t:-"
    # The whole composition would take 100 MB more.
    limited = buna(f"ulimit -d 100000; OPENBLAS_NUM_THREADS=1 {command}").stdout
    assert len(limited.splitlines()) > 5000 and limited == buna(command).stdout
