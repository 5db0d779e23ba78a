"""Parsers for the text forms of examples and sampling models, and a plain reference sampler."""

import re
from collections import Counter

import numpy as np

BOS, BRK = 1, 3


def parse_examples(text):
    """A dictionary for each example: its sizes as integers and its lists as arrays."""
    examples = []
    for body in text.split("<RnnlmExample>")[1:]:
        example = {name: int(value) for name, value in re.findall(r"<(\w+)> (\d+)", body)}
        for name, values in re.findall(r"<(\w+)> +\[([^]]*)]", body):
            example[name] = np.array(values.split(), int if name.endswith("Words") else float)
        examples.append(example)
    return examples


def parse_lm(text):
    """The unigram, and a map from each history to its backoff and its entries."""
    head, _, body = text.replace("</SamplingLm>", "").partition("]")
    states = {}
    for history, numbers in re.findall(r"\[([^]]*)]\n([^\n]*)", body):
        backoff, _, *pairs = numbers.split()
        entries = dict(zip(map(int, pairs[::2]), map(float, pairs[1::2]), strict=True))
        states[tuple(map(int, history.split()))] = float(backoff), entries
    return np.array(head.partition("[")[2].split(), float), states


def parse_arpa(text):
    """A map from each n-gram to the logarithms of its probability and backoff."""
    rows = (line.split("\t") + ["0"] for line in text.splitlines() if "\t" in line)
    return {tuple(row[1].split()): (float(row[0]), float(row[2])) for row in rows}


def arpa_to_lm(arpa, words):
    """The same form as parse_lm's."""

    def prob(ngram):
        if ngram in arpa:
            return 10 ** arpa[ngram][0]
        return by_backing_off(ngram) if len(ngram) > 1 else 0

    def by_backing_off(ngram):
        return 10 ** arpa.get(ngram[:-1], (0, 0))[1] * prob(ngram[1:])

    states = {}
    for ngram, (_, backoff) in arpa.items():
        ids = tuple(map(words.index, ngram))
        states[ids] = 10**backoff, {}
        if len(ngram) > 1:
            states[ids[:-1]][1][ids[-1]] = prob(ngram) - by_backing_off(ngram)
    return np.array([prob((word,)) for word in words]), states


def groups(example):
    """For each group of a sampled example: its positions, its sample and the 1/q."""
    positions = example["NumChunks"] * example["SampleGroupSize"]
    return zip(
        np.arange(len(example["InputWords"])).reshape(-1, positions),
        example["SampledWords"].reshape(-1, example["NumSamples"]),
        example["SampleInvProbs"].reshape(-1, example["NumSamples"]),
        strict=True,
    )


def target_words(example):
    targets = example["OutputWords"]
    if not len(example["SampledWords"]):
        return targets
    return np.concatenate([sample[targets[positions]] for positions, sample, _ in groups(example)])


def target_weights(examples):
    """The summed weight of each word as a target."""
    totals = Counter()
    for example in examples:
        for word, weight in zip(target_words(example), example["OutputWeights"], strict=True):
            totals[word] += weight
    return +totals


def predict(unigram, states, inputs):
    """P(word | history) for all words; `inputs` is the chunk so far."""
    probs = unigram
    for start in reversed(range(len(inputs))):
        backoff, entries = states.get(tuple(inputs[start:]), (1, {}))
        probs = backoff * probs
        probs[list(entries)] += list(entries.values())
        if inputs[start] in (BOS, BRK):
            break
    return probs


def inclusion_probs(probs, required, size):
    certain = np.isin(np.arange(len(probs)), required)
    while True:
        q = np.where(certain, 1, probs * (size - certain.sum()) / probs[~certain].sum())
        if q.max() <= 1:
            return q
        certain |= q > 1


def check_inverse_probs(examples, lm, tolerance):
    """Recomputes every 1/q, with the default smoothing of the unigram."""
    unigram, states = lm
    unigram = unigram + 0.05 / (len(unigram) - 1)
    unigram[[0, BOS, BRK]] = 0, 1e-5, 1e-5
    unigram /= unigram.sum()
    assert examples
    for example in examples:
        stride, inputs = example["NumChunks"], example["InputWords"].tolist()
        weights, targets = example["OutputWeights"], target_words(example)
        for positions, sample, inverse in groups(example):
            probs = sum(
                weights[i] * predict(unigram, states, inputs[i % stride : i + 1 : stride])
                for i in positions
            )
            q = inclusion_probs(probs if probs.any() else unigram, targets[positions], len(sample))
            np.testing.assert_allclose(inverse * q[sample], 1, rtol=tolerance)
            assert set(np.flatnonzero(q == 1)) <= set(sample)
