"""What a poor recogniser makes of toy_text's sentences, in each form that rnnlm-rescore reads."""

import json
import random

import toy_text

WORDS = sorted(set(toy_text.text(200, 0).split()))


def recognise(count, seed):
    """The references, and for each key its pairs (text, score), best first."""
    draw = random.Random(seed)
    references, lists = {}, {}
    for number, sentence in enumerate(toy_text.sentences(count, seed)):
        heard = {sentence: draw.gauss(-4, 1)}
        for _ in range(4):
            words = sentence.split()
            words[draw.randrange(len(words))] = draw.choice(WORDS)
            heard.setdefault(" ".join(words), draw.gauss(-5, 1))
        references[f"u{number}"] = sentence
        pairs = [(text, round(score, 3)) for text, score in heard.items()]
        lists[f"u{number}"] = sorted(pairs, key=lambda pair: -pair[1])
    return references, lists


def changed(lists, text=str, score=float):
    return {key: [(text(t), score(s)) for t, s in pairs] for key, pairs in lists.items()}


def keyed(texts):
    return "".join(f"{key} {text}\n" for key, text in texts.items())


def tsv(lists):
    return "".join(f"{key}\t{s}\t{t}\n" for key, pairs in lists.items() for t, s in pairs)


def jsonl(lists):
    return "".join(
        json.dumps({"id": key, "hypotheses": [{"text": t, "score": s} for t, s in pairs]}) + "\n"
        for key, pairs in lists.items()
    )


def nbest(lists):
    return "".join(
        f"{key}-{rank} 0 {-score} {text}\n"
        for key, pairs in lists.items()
        for rank, (text, score) in enumerate(pairs, 1)
    )


def write_espnet(folder, lists, jobs=2):
    for number, (key, pairs) in enumerate(lists.items()):
        job = folder / f"logdir/output.{1 + number * jobs // len(lists)}"
        for rank, (text, score) in enumerate(pairs, 1):
            (job / f"{rank}best_recog").mkdir(parents=True, exist_ok=True)
            for name, value in (("text", text), ("score", f"tensor({score})")):
                with open(job / f"{rank}best_recog" / name, "a", encoding="utf-8") as file:
                    print(key, value, file=file)
