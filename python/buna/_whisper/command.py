"""Recognises audio files of any length and format with Whisper, and prints the results.

By itself it gives n-best lists for rnnlm-rescore --input=jsonl, one for each 30 seconds or less.
With --model or --boost, those steer Whisper's search, and it gives a line `key text` for each file.
A key is the file's name without its extension.
"""

import argparse
import difflib
import json
import math
import os
import re
import signal
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .._core import Error, version
from .audio import RATE, read_audio, stated_seconds, stretches

if TYPE_CHECKING:
    from .recogniser import Recogniser

_EXAMPLES = """examples:
  buna-whisper --language=en --model=exp/model --boost=names.txt call.mp3
  buna-whisper calls/*.wav | rnnlm-rescore --input=jsonl exp/model - best.txt"""


def _count(text: str) -> int:
    if not text.isdecimal() or not 1 <= int(text) <= 1000:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1 to 1000")
    return int(text)


def _parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "buna-whisper",
        description=__doc__,
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("audio", nargs="+", metavar="AUDIO")
    add("--model", help="a model from rnnlm-fit, to fuse into the search")
    add("--boost", metavar="FILE", help="names and phrases to favour, one a line")
    add(
        "--whisper",
        metavar="NAME",
        default="openai/whisper-tiny",
        help="a folder, or a name on the Hugging Face hub (default: %(default)s)",
    )
    add("--language", metavar="CODE", help="such as en; by default it is detected for each file")
    add("--output", choices=["jsonl", "text"], help="by default text with --model or --boost")
    add("--beam", type=_count, help="the search's width; by default 10 for jsonl and 5 for text")
    add("--weight", type=float, help="the model's, against Whisper's log-probabilities")
    add("--boost-weight", type=float, help="the reward for each boosted word, in nats")
    add("--use-gpu", choices=["yes", "no", "optional"], default="optional", help="for Whisper")
    add("--num-threads", type=_count, help="by default OMP_NUM_THREADS, or all cores")
    add("--version", action="version", version=f"Buna {version}")
    args, unknown = parser.parse_known_intermixed_args()
    if unknown:
        name = unknown[0].partition("=")[0]
        nearest = difflib.get_close_matches(name, re.findall(r"--[\w-]+", parser.format_usage()))
        parser.error(
            f"unknown option {name}" + (f"; did you mean {nearest[0]}?" if nearest else "")
        )
    if args.weight is not None and not args.model:
        parser.error("--weight needs --model")
    if args.boost_weight is not None and not args.boost:
        parser.error("--boost-weight needs --boost")
    args.output = args.output or ("text" if args.model or args.boost else "jsonl")
    return args


def _by_key(paths: list[str]) -> dict[str, str]:
    found: dict[str, str] = {}
    for path in paths:
        if os.path.isdir(path):
            raise Error(f"{path} is a folder; name the files in it")
        if not os.path.exists(path):
            raise Error(f"{path} does not exist")
        key = "_".join(os.fsencode(Path(path).stem).decode(errors="replace").split()) or "_"
        if key in found:
            raise Error(f"{found[key]} and {path} would both have the key {key}; rename one")
        found[key] = path
    return found


def _open(args: argparse.Namespace) -> tuple["Recogniser", Any]:
    """Imports PyTorch only now, so that --help and mistakes are answered at once."""
    try:
        import av  # noqa: F401
        import torch
        import transformers
    except ImportError as error:
        raise Error(f"{error}; pip install 'buna[whisper]'") from None
    from ..transformers import LogitsProcessor
    from .recogniser import Recogniser

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    if args.num_threads:
        torch.set_num_threads(args.num_threads)
    has_gpu = args.use_gpu != "no" and torch.cuda.is_available()
    if args.use_gpu == "yes" and not has_gpu:
        raise Error("--use-gpu=yes, but PyTorch finds no GPU")
    beams = args.beam or (10 if args.output == "jsonl" else 5)
    recogniser = Recogniser(args.whisper, "cuda" if has_gpu else "cpu", beams)
    known = list(recogniser.languages) or ["en"]
    if args.language and args.language not in known:
        raise Error(f"--language must be one of {' '.join(sorted(known))}")
    if not args.model and not args.boost:
        return recogniser, None
    return recogniser, LogitsProcessor(
        args.model or None,
        recogniser.processor,
        weight=args.weight,
        boost=args.boost or None,
        boost_weight=args.boost_weight,
    )


def _lists(
    key: str, path: str, language: str | None, recogniser: "Recogniser", fusion: Any
) -> Iterator[dict[str, Any]]:
    for number, (samples, start, is_last) in enumerate(stretches(read_audio(path)), 1):
        heard = recogniser.hear(samples, language, fusion)
        language = language or heard.language
        yield {
            "id": key if is_last and number == 1 else f"{key}-{number:04}",
            "recording": key,
            "start": start / RATE,
            "end": (start + len(samples)) / RATE,
            "language": language,
            "averaged_scores": True,
            "hypotheses": [{"text": text, "score": score} for text, score in heard.scores.items()],
        }


def _progress_bar(paths: list[str]) -> Any:
    """In seconds of audio, on a terminal."""
    from tqdm import tqdm

    shown = sys.stderr.isatty()
    return tqdm(
        total=math.ceil(sum(map(stated_seconds, paths))) if shown else 0,
        bar_format="Recognising {bar} {percentage:3.0f}%, {remaining} left",
        leave=False,
        disable=not shown,
    )


def _counted(lists: Iterator[dict[str, Any]], bar: Any) -> Iterator[dict[str, Any]]:
    for one in lists:
        bar.update(min(one["end"] - one["start"], bar.total - bar.n))
        yield one


def _print(line: str, bar: Any) -> None:
    try:
        with bar.external_write_mode():
            sys.stdout.buffer.write(f"{line}\n".encode())
            sys.stdout.buffer.flush()
    except OSError as error:
        raise Error(f"cannot write the results: {error.strerror}") from None


def _run(args: argparse.Namespace) -> None:
    paths = _by_key(args.audio)
    recogniser, fusion = _open(args)
    failures = 0
    with _progress_bar(args.audio) as bar:
        for key, path in paths.items():
            lists = _counted(_lists(key, path, args.language, recogniser, fusion), bar)
            try:
                if args.output == "text":
                    texts = (one["hypotheses"][0]["text"] for one in lists)
                    _print(" ".join([key, *filter(None, texts)]), bar)
                else:
                    for one in lists:
                        _print(json.dumps(one, ensure_ascii=False), bar)
            except OSError as error:
                bar.write(f"buna-whisper: {path}: {error}", file=sys.stderr)
                failures += 1
    if failures:
        raise Error(f"{failures} of {len(paths)} files could not be read")


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        _run(_parse())
    except (Error, OSError, ValueError) as error:
        sys.exit(f"buna-whisper: {error}")
