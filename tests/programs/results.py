"""What training recorded of a model, and how it scores a text."""

import json


def records(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def metrics(folder):
    return records(folder / "metrics.jsonl")


def summary(buna, model, text="dev"):
    return json.loads(buna(f"rnnlm-score --summary {model} {text}").stdout)


def scores(buna, model, text):
    return [float(line) for line in buna(f"rnnlm-score {model} {text}").stdout.split()]


def kaldis_scores(kaldi, model, text):
    """The same by Kaldi's programs, for a model with features and a text of words that it knows."""
    lines = kaldi(f"""
        awk 'NR == FNR {{ id[$1] = $2; next }}
          {{ for (i = 1; i <= NF; ++i) $i = id[$i]; print "k", $0 }}' \
          {model}/config/words.txt {text} >text.int
        rnnlm-get-word-embedding {model}/word_feats.txt {model}/feat_embedding.final.mat words.mat
        rnnlm-sentence-probs $(cat {model}/special_symbol_opts.txt) --normalize-probs=true \
          {model}/final.raw words.mat text.int""").stdout.splitlines()
    return [sum(map(float, line.split()[1:])) for line in lines]
