"""Whisper's best few texts for a stretch of audio."""

from typing import Any, NamedTuple

import torch
import transformers

from .audio import RATE, Samples

# Whisper's own rule: a stretch is silent if the model thinks so, and is unsure of its best text.
_SILENCE_PROBABILITY, _SILENCE_SCORE = 0.6, -1.0
# More than speech needs in any script. It ends a loop sooner.
_TOKENS_A_SECOND, _SPARE_TOKENS = 20, 24


class Heard(NamedTuple):
    language: str | None  # None if there is no speech, or the model knows only English
    scores: dict[str, float]  # each text's mean log-probability of its tokens, best first


class _Cache(transformers.EncoderDecoderCache):  # type: ignore[misc]
    """All beams hear the same audio. Reordering their copies of it would take most of the time."""

    def reorder_cache(self, beam_idx: torch.Tensor) -> None:
        self.self_attention_cache.reorder_cache(beam_idx)


class Recogniser:
    def __init__(self, name: str, device: str, beams: int) -> None:
        kind = transformers.AutoConfig.from_pretrained(name).model_type
        if kind != "whisper":
            raise ValueError(f"{name} is a model of the type {kind}, not whisper")
        self.processor = transformers.WhisperProcessor.from_pretrained(name)
        self._model = transformers.WhisperForConditionalGeneration.from_pretrained(
            name, dtype=torch.float32 if device == "cpu" else "auto"
        ).to(device)
        self._config = self._model.generation_config
        self._beams = beams
        tokens = getattr(self._config, "lang_to_id", None) or {}
        is_multilingual = getattr(self._config, "is_multilingual", True)
        self.languages = {k.strip("<|>"): v for k, v in tokens.items() if is_multilingual}

    def _prompt(self, language: str | None) -> list[int]:
        config = self._config
        task = [self.languages[language], config.task_to_id["transcribe"]] if language else []
        return [config.decoder_start_token_id, *task, config.no_timestamps_token_id]

    def _search(self, encoded: Any, prompt: list[int], seconds: float, fusion: Any) -> Any:
        room = self._model.config.max_target_positions - len(prompt)
        # Whisper's own generate() gives copies of one best text where this gives the beam.
        return transformers.GenerationMixin.generate(
            self._model,
            encoder_outputs=encoded,
            decoder_input_ids=torch.tensor([prompt], device=self._model.device),
            logits_processor=[] if fusion is None else [fusion],
            cache=_Cache(transformers.DynamicCache(), transformers.DynamicCache()),
            num_beams=self._beams,
            num_return_sequences=self._beams,
            max_new_tokens=min(room, _SPARE_TOKENS + round(_TOKENS_A_SECOND * seconds)),
            output_scores=True,
            return_dict_in_generate=True,
        )

    def _scores(self, found: Any) -> list[float]:
        if self._beams > 1:
            return list(found.sequences_scores.tolist())
        steps = self._model.compute_transition_scores(
            found.sequences, found.scores, normalize_logits=True
        )
        return [steps.mean().item()]

    def hear(self, samples: Samples, language: str | None, fusion: Any) -> Heard:
        """Without a `language`, it is detected. `fusion` is a logits processor, or None."""
        if not samples.any():
            return Heard(None, {"": 0.0})
        model = self._model
        features = self.processor(samples, sampling_rate=RATE, return_tensors="pt").input_features
        with torch.inference_mode():
            encoded = model.get_encoder()(features.to(model.device, model.dtype))
            start = torch.tensor([[self._config.decoder_start_token_id]], device=model.device)
            first = model(encoder_outputs=encoded, decoder_input_ids=start, use_cache=False)
            odds = first.logits[0, 0].float().softmax(0).cpu().numpy()
            if not self.languages:
                language = None
            elif language is None:
                language = max(self.languages, key=lambda code: odds[self.languages[code]])
            found = self._search(encoded, self._prompt(language), len(samples) / RATE, fusion)
        scores: dict[str, float] = {}
        texts = self.processor.batch_decode(found.sequences, skip_special_tokens=True)
        for text, score in zip(texts, self._scores(found), strict=True):
            scores.setdefault(" ".join(text.split()), round(score, 5))
        is_silent = odds[self._config.no_timestamps_token_id - 1] > _SILENCE_PROBABILITY
        if is_silent and max(scores.values()) < _SILENCE_SCORE:
            return Heard(None, {"": 0.0})
        return Heard(language, scores)
