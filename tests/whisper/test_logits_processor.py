import numpy as np
import pytest
import torch
import transformers
from buna._whisper.audio import RATE, read_audio
from buna.transformers import LogitsProcessor
from integration.manual import example

NAME = "openai/whisper-tiny"


@pytest.fixture(scope="module")
def processor():
    return transformers.WhisperProcessor.from_pretrained(NAME)


@pytest.fixture(scope="module")
def whisper():
    return transformers.WhisperForConditionalGeneration.from_pretrained(NAME)


@pytest.fixture(scope="module")
def sounds(home):
    return [np.concatenate(list(read_audio(str(clip)))) for clip in sorted(home.glob("clips/*"))]


@pytest.fixture(scope="module")
def hear(whisper, processor):
    def call(sounds, fusion, **options):
        inputs = processor(
            sounds,
            sampling_rate=RATE,
            return_tensors="pt",
            return_attention_mask=True,
            **({"truncation": False, "padding": "longest"} if len(sounds[0]) > 30 * RATE else {}),
        )
        extra = [] if fusion is None else [fusion]
        ids = whisper.generate(**inputs, language="en", logits_processor=extra, **options)
        return processor.batch_decode(ids, skip_special_tokens=True)

    return call


def names_in(texts):
    return sum(text.lower().count("billings") for text in texts)


@pytest.mark.parametrize(("model", "beams"), [("words", 3), ("tokens", 1)])
def test_a_batch_gives_what_its_clips_do_alone(home, processor, hear, sounds, model, beams):
    fusion = LogitsProcessor(home / model, processor, boost=["billings"])
    alone = [hear([sound], fusion, num_beams=beams)[0] for sound in sounds[:3]]
    assert hear(sounds[:3], fusion, num_beams=beams) == alone


def test_no_weight_changes_nothing(home, hear, sounds):
    fusion = LogitsProcessor(home / "tokens", weight=0)
    assert hear(sounds[:2], fusion, num_beams=2) == hear(sounds[:2], None, num_beams=2)


def test_a_boost_brings_in_a_word_that_whisper_mishears(processor, hear, sounds):
    fusion = LogitsProcessor(None, processor, boost=["billings"])
    plain, boosted = (hear(sounds[::2], one, num_beams=5) for one in (None, fusion))
    assert names_in(boosted) > names_in(plain)


def test_the_manuals_example(home, whisper, processor, sounds, tmp_path, monkeypatch):
    (tmp_path / "exp").mkdir()
    (tmp_path / "exp/model").symlink_to(home / "words")
    monkeypatch.chdir(tmp_path)
    features = processor(sounds[3], sampling_rate=RATE, return_tensors="pt").input_features
    names = {"whisper": whisper, "processor": processor, "features": features}
    exec(example("guides/whisper.md", "In transformers", "python"), names)
    assert "take a look" in names["text"][0]


@pytest.mark.parametrize("model", ["words", "tokens"])
def test_special_tokens_and_timestamps_keep_their_scores(home, processor, model):
    tokenizer = processor.tokenizer
    history = torch.tensor([tokenizer(" Thank you very").input_ids[:-1]])
    scores = torch.randn(1, len(tokenizer), generator=torch.Generator().manual_seed(0))
    scores[0, 7] = -torch.inf
    given = scores.clone()
    fused = LogitsProcessor(home / model, processor)(history, scores)
    end = tokenizer.eos_token_id
    assert torch.equal(scores, given) and torch.equal(fused[:, end:], given[:, end:])
    assert fused[0, 7] == -torch.inf and not torch.allclose(fused[:, :end], given[:, :end])


def test_long_audio_with_a_prompt_neither_stops_early_nor_loops(home, processor, hear, sounds):
    long = [np.concatenate(sounds * 2)]
    assert len(long[0]) > 31 * RATE
    options = {
        "return_timestamps": True,
        "prompt_ids": torch.tensor(processor.get_prompt_ids("Q1")),
    }
    (plain,), (fused,) = (
        hear(long, fusion, **options)
        for fusion in (None, LogitsProcessor(home / "words", processor))
    )
    assert len(fused.split()) == pytest.approx(len(plain.split()), rel=0.15)
