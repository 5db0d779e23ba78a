import json
import math
import multiprocessing
import pickle
import signal
import subprocess
import sys
import threading

import buna
import numpy as np
import pytest
import sentencepiece
from programs import toy_text

LINES = [*toy_text.sentences(100, 3), "", "the zebra", "\ufeff<s>\tthe  voilà </s>\r"]
SENTENCE = "the cats by the old river sleep"


@pytest.mark.parametrize("name", ["model", "subword_model", "backward_model"])
def test_scores_are_the_programs_in_log10(request, name):
    model = request.getfixturevalue(name)
    program = ["rnnlm-score", model.path]
    printed = subprocess.check_output(program, input="\n".join(LINES).encode())
    expected = np.array(printed.split(), float) / math.log(10)
    assert model.score_batch(iter(LINES)) == pytest.approx(expected, abs=1e-4)
    assert model.score(LINES[0].encode()) == pytest.approx(expected[0], abs=1e-4)
    assert model.score_batch([]).shape == (0,)


def test_states_distributions_and_sentences_agree(any_model):
    model, words = any_model, SENTENCE.split()
    terms = [term[0] for term in model.full_scores(SENTENCE)]
    states = [model.state(" ".join(words[:count])) for count in range(len(words) + 1)]
    scores, following = model.advance(states, [*words, "</s>"])
    assert scores == pytest.approx(terms, abs=1e-5)
    assert following[:-1] == states[1:] and len(set(states)) == len(states)

    rows = model.next_scores(states)
    assert (10**rows).sum(axis=1) == pytest.approx(1, abs=1e-5)
    assert rows[-1, model.vocabulary.index("</s>")] == pytest.approx(terms[-1], abs=1e-5)
    state, total = states[1], 0
    for token in np.array(model.spell("cats")):
        total += model.next_scores(state)[token]
        (state,) = model.advance([state], [token])[1]
    assert state == states[2] and total == pytest.approx(terms[1], abs=1e-5)


def test_states_of_different_models_differ(model, subword_model):
    twin = buna.Model(model.path)
    states = [each.state("the") for each in (model, twin, subword_model)]
    assert len(set(states)) == 3 and len({each.state() for each in (model, twin)}) == 2
    assert states[0] == model.state("the") and (states[0] < states[1]) != (states[1] < states[0])


def test_a_backward_models_states_take_words_from_the_last(backward_model):
    state, terms = backward_model.state(), []
    for word in reversed(SENTENCE.split()):
        terms.insert(0, backward_model.BaseScore(state, word, state))
    expected = [term[0] for term in backward_model.full_scores(SENTENCE, bos=False)]
    assert backward_model.reversed and terms == pytest.approx(expected, abs=1e-5)


def test_pieces_keep_their_sentencepiece_ids(home, subword_model):
    pieces = sentencepiece.SentencePieceProcessor(str(home / "pieces.model")).encode("hillside")
    assert len(pieces) > 1 and "hillside" in subword_model
    assert list(subword_model.ids_of_pieces[pieces]) == subword_model.spell("hillside")


def test_rescoring_an_nbest_list(model):
    texts = [SENTENCE + "s", SENTENCE, ""]
    assert [h.position for h in model.rescore(texts, [-1, -1.1, -2], weight=0)] == [0, 1, 2]
    best = model.rescore(texts, [-1, -1.1, -20], weight=0.5, word_bonus=2)[0]
    assert (best.text, best.position, best.lm_score) == (SENTENCE, 1, model.score(SENTENCE))
    assert best.score == pytest.approx(-1.1 + 0.5 * math.log(10) * best.lm_score + 14)


def test_mistakes_are_named(model, subword_model):
    for kind, message, call in [
        (TypeError, "must be a list", lambda: model.score_batch("the cat")),
        (TypeError, "expected str, not .*None", lambda: model.score_batch([None])),
        (buna.Error, "not UTF-8", lambda: model.score(b"voil\xe0")),
        (buna.Error, "outside", lambda: model.advance([model.state()], [-1])),
        (buna.Error, "not an id", lambda: model.advance([model.state()], [2**40])),
        (ValueError, "1 states, but 2", lambda: model.advance([model.state()], ["a", "b"])),
        (ValueError, "1 hypotheses, but 0", lambda: model.rescore(["a"], [])),
        (buna.Error, "another model", lambda: model.next_scores(subword_model.state())),
        (buna.OpenError, "does not exist", lambda: buna.Model(b"voil\xe0")),
    ]:
        with pytest.raises(kind, match=message):
            call()


def test_a_pickled_model_keeps_its_options(model):
    fast = pickle.loads(pickle.dumps(buna.Model(model.path, normalize=False, order=3)))
    assert fast.order == 3
    assert 0 < abs(fast.score(SENTENCE) - model.score(SENTENCE)) < 2


def test_a_forked_child_uses_and_frees_a_model_that_had_threads(model):
    models = [buna.Model(model.path, num_threads=2)]
    expected = models[0].score_batch(LINES)

    def child():
        assert (models.pop().score_batch(LINES) == expected).all()

    process = multiprocessing.get_context("fork").Process(target=child, daemon=True)
    process.start()
    process.join(300)
    assert process.exitcode == 0


def test_other_threads_run_during_a_batch_and_ctrl_c_ends_it(model):
    """The signal comes from a thread that can only run while the interpreter lock is free."""
    texts = [f"{line} " + "the cat " * 5000 for line in LINES[:100]]
    go = threading.Event()
    sender = threading.Thread(target=lambda: go.wait() and signal.raise_signal(signal.SIGINT))
    sender.start()
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        with pytest.raises(KeyboardInterrupt):
            go.set()
            for _ in range(100):  # a busy machine may be slow to wake the other thread
                model.score_batch(texts)
    finally:
        sys.setswitchinterval(interval)
        sender.join()
    assert model.score(SENTENCE) < 0


def test_lists_are_rescored_as_the_program_does(model, home):
    wrong = [sentence.replace(" the ", " a ", 1) + " the" for sentence in LINES[:30]]
    pairs = [
        [(bad, np.float32(-1)), (good.upper(), -1.5)]
        for bad, good in zip(wrong, LINES, strict=False)
    ]
    pairs[0].append(("", -9))
    results = model.rescore_lists(pairs, weight=1)
    assert [one["hypotheses"][0]["text"].lower() for one in results] == LINES[:30]
    objects = [
        {"id": f"u{n}", "hypotheses": [{"text": t, "score": float(s), "n": n} for t, s in one]}
        for n, one in enumerate(pairs)
    ]
    program = "rnnlm-rescore"
    (home / "lists").write_text("".join(json.dumps(one) + "\n" for one in objects))
    printed = subprocess.check_output(
        [program, "--input=jsonl", "--output=jsonl", home / "exp/model", home / "lists", "-"]
    )
    assert model.rescore_lists(objects) == [json.loads(line) for line in printed.splitlines()]
    with pytest.raises(buna.Error, match="the list at index 1"):
        model.rescore_lists([pairs[0], [("a", "high")]])
