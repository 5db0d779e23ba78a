"""Text from a small grammar, in which the verb agrees with a subject several words before it."""

import random

SUBJECTS = {"cat": "sleeps", "cats": "sleep", "king": "rules", "kings": "rule", "voilà": "dort"}
PLACES = ["in the house", "by the old river", "on a hill", "near the sea", "under the tree"]
TIMES = ["today", "at night", "all day long", ""]

XCONFIG = """input dim=24 name=input
fast-lstm-layer name=lstm cell-dim=24
output-layer name=output include-log-softmax=false dim=24
"""


def sentences(count, seed):
    """There are 100 sentences, all equally likely."""
    draw = random.Random(seed).choice
    lines = []
    for _ in range(count):
        subject = draw(list(SUBJECTS))
        lines.append(f"the {subject} {draw(PLACES)} {SUBJECTS[subject]} {draw(TIMES)}".strip())
    return lines


def text(count, seed):
    return "\n".join(sentences(count, seed)) + "\n"
