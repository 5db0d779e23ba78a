"""rnnlm-wer."""

import random

import pytest


def wer(buna, *texts, flags=""):
    for number, text in enumerate(texts):
        (buna.folder / f"file{number}").write_text(text, encoding="utf-8")
    return f"rnnlm-wer {flags} " + " ".join(f"file{number}" for number in range(len(texts)))


def test_rates_confusions_and_alignments(buna):
    said, heard = "u a b c d\nv b e\nw\n", "w\nv x e f\nu a x c\n"
    assert buna(wer(buna, said, heard, flags="--alignments")).stdout == (
        "%WER 66.67 [ 4 / 6, 1 ins, 1 del, 2 sub ]\n%SER 66.67 [ 2 / 3 ]\n"
        "\nErrors of file1, reference first:\n"
        "      2 b -> x\n      1 *** -> f\n      1 d -> ***\n"
        "\nu\nREF a b c d\nHYP a x c ***\n      S   D\n"
        "\nv\nREF b e ***\nHYP x e f\n    S   I\n"
    )


@pytest.mark.parametrize(
    ("flags", "said", "heard", "counts"),
    [
        ("", "IT'S WELL KNOWN", "“It\u2019s well-known.”", "0 / 3"),
        ("", "<s> voilà\u00a0tout </s>", "voila\u0300 tout", "0 / 2"),
        ("", "ΟΔΟΣ ΣΟΦΟΣ", "οδος σοφος", "0 / 2"),
        ("--exact", "It is", "it is.", "2 / 2"),
        ("", "twenty one", "21", "2 / 2"),
        ("--numbers", "twenty one", "21", "0 / 2"),
        ("--cer", "我们 看书", "我 们看见", "1 / 4"),
    ],
)
def test_what_counts_as_an_error(buna, flags, said, heard, counts):
    assert f"[ {counts}," in buna(wer(buna, f"u {said}", f"u {heard}", flags=flags)).stdout


def test_a_header_is_no_utterance(buna):
    assert "[ 1 / 1," in buna(wer(buna, "id\ttext\nu\ta\n", "id\ttext\nu\tb\n")).stdout


def random_texts(seed):
    draw = random.Random(seed)
    return "".join(
        f"u{n} {' '.join(draw.choices('abc', k=draw.randrange(12)))}\n" for n in range(300)
    )


def test_the_counts_are_kaldis(buna, kaldi):
    ours = buna(wer(buna, random_texts(1), random_texts(2))).stdout
    theirs = kaldi("compute-wer --text --mode=strict ark:file0 ark:file1").stdout
    assert ours.splitlines()[:2] == theirs.splitlines()[:2]


@pytest.mark.parametrize(("mended", "verdict"), [(2, "may be chance"), (20, "file2 is better")])
def test_whether_a_difference_is_real(buna, mended, verdict):
    def system(errors):
        return "".join(f"u{n} a {'x' if n < errors else 'b'}\n" for n in range(100))

    printed = buna(wer(buna, system(0), system(50), system(50 - mended))).stdout
    assert f"Difference {-mended / 2:+.2f} points" in printed
    assert verdict in printed


def test_a_long_recording_is_aligned(buna):
    words = [f"w{n}" for n in range(200_000)]
    said, heard = " ".join(words), " ".join(word for word in words if not word.endswith("999"))
    assert "0 ins, 200 del, 0 sub" in buna(wer(buna, f"u {said}", f"u {heard}")).stdout


@pytest.mark.parametrize(
    ("said", "heard", "message"),
    [
        ("u a\nv b\n", "u a\n", "file1 lacks 1 of the 2 keys of file0, first 'v'"),
        ("u a\n", "u a\nv b\n", "file0 lacks 1 of the 2 keys of file1, first 'v'"),
        ("u a\nu b\n", "u a\n", "file0:2: the key 'u' is listed twice"),
        ("u\n", "u a\n", "no words"),
        ("a b (spk_1)\n", "u a\n", "TRN"),
        ("u 1 spk 0.0 2.5 a b\n", "u a\n", "STM"),
        ("u 1 spk 0 5 a b\n", "u a\n", "STM"),
        ("u 1 0.0 0.5 a\nu 1 0.5 0.5 b\n", "u a\n", "CTM"),
    ],
)
def test_refusals(buna, said, heard, message):
    assert message in buna.refuses(wer(buna, said, heard))
