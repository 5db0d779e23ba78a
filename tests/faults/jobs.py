"""The commands that every fault is tried on. Together they read and write each kind of file."""

import re
from dataclasses import dataclass

import pytest


@dataclass(frozen=True)
class Job:
    """In the command, {name} is one of Kaldi's file names, and [name] is a plain path. Results go
    to standard output and to out/; scratch/ is for what is not compared."""

    name: str
    template: str
    last: str = ""  # the result whose presence says that the others are there too
    prints: bool = False

    @property
    def kaldi_names(self):
        return re.findall(r"{(.*?)}", self.template)

    @property
    def paths(self):
        return re.findall(r"\[(.*?)]", self.template)

    @property
    def inputs(self):
        return [name for name in self.kaldi_names + self.paths if not name.startswith("out/")]

    @property
    def to_standard_output(self):
        """Each way in which the job can be made to write there."""
        commands = [self.command({name: "-"}) for name in self.kaldi_names if "out/" in name]
        return commands + [self.command()] * self.prints

    def command(self, replacements=None):
        def replace(match):
            return (replacements or {}).get(match[1], match[1])

        return re.sub(r"[{[](.*?)[]}]", replace, self.template)


FIT = "rnnlm-fit --use-gpu=no --xconfig=[xconfig] --minibatch-size=64 --num-samples=4"
EGS = "rnnlm-get-egs --vocab-size=50 --chunk-length=16 --num-chunks-per-minibatch=2"
SYMBOLS = "--bos-symbol=1 --eos-symbol=2"
PARTS = "{kaldi/word_embedding.final.mat} {kaldi/final.raw}"
RESCORE = "rnnlm-rescore --words=[words] --old-lm"
ENCODING = "--vocab-file=[config/words.txt] --data-weights-file=[config/data_weights.txt]"
CLASSIFY = "nnet-train --use-gpu=no --epochs=1 --print-level=2 --write-parameters=[out/values]"
ROWS = f"{CLASSIFY} --xconfig=[rows.xconfig]"
BAG = f"{CLASSIFY} --xconfig=[bag.xconfig]"

# These two resume, so they have checks of their own.
FITTING = Job("fit", f"{FIT} --epochs=12 --resume --dev=[dev] [train] [out/model]")
CLASSIFYING = Job(
    "classify",
    "nnet-train --use-gpu=no --learner=sgd --learning-rate=0.1 --minibatch-size=5 --format=text"
    " --xconfig=[bag.xconfig] --test=[reviews] --epochs=4 [reviews] [out/model]",
    prints=True,
)
TRAINERS = [FITTING, CLASSIFYING]

JOBS = [
    Job("init", "rnnlm-init --num-words=50 {xconfig} {out/0.raw} {out/0.mat}"),
    Job("copy", "rnnlm-copy --write-parameters=[out/values] {0.raw} {out/0.raw}"),
    Job("copy-text", "rnnlm-copy --config=[options] {0.raw.txt} {out/0.raw}"),
    Job("read-parameters", "rnnlm-init --read-parameters=[values] {xconfig} {out/0.raw}"),
    Job("average", "rnnlm-average {0.mat} {0.mat.txt} {out/mean}"),
    Job("info", "rnnlm-info {0.raw}", prints=True),
    Job("embed", "rnnlm-get-word-embedding {fit/word_feats.txt} {features.mat} {out/words.mat}"),
    Job("sampling-lm", "rnnlm-get-sampling-lm --vocab-size=50 {ids} {out/lm}"),
    Job(
        "sampling-arpa",
        "rnnlm-get-sampling-lm --counts-megabytes=0.001 --temp-dir=out {ids} {id-words} {out/arpa}",
    ),
    Job("egs", f"{EGS} --num-samples=8 {{sampling.lm}} {{ids}} ark:{{out/egs}}"),
    Job("egs-arpa", f"{EGS} --num-samples=8 {{id-words}} {{sampling.arpa}} ids ark,t:{{out/egs}}"),
    Job("egs-text", f"{EGS} --num-samples=8 {{sampling.lm.txt}} ids ark,scp:out/egs,{{out/scp}}"),
    Job(
        "train",
        "rnnlm-train --use-gpu=no --read-rnnlm={0.raw} --read-embedding={0.mat}"
        " --write-rnnlm={out/1.raw} --write-embedding={out/1.mat} --write-metrics=[out/metrics]"
        " ark,bg:{egs.ark}",
    ),
    Job("compute-prob", "rnnlm-compute-prob {0.raw} {0.mat} ark:{egs.txt}", prints=True),
    Job("compute-prob-script", "rnnlm-compute-prob 0.raw 0.mat scp:{egs.scp}", prints=True),
    Job(
        "sentence-probs",
        f"rnnlm-sentence-probs {SYMBOLS} {{kaldi/final.raw}} {{kaldi/word_embedding.final.mat}}"
        " {keyed-ids}",
        prints=True,
    ),
    Job("add", f"lattice-lmrescore-kaldi-rnnlm {SYMBOLS} {PARTS} ark:{{lat.ark}} ark:{{out/lat}}"),
    Job(
        "interpolate",
        f"lattice-lmrescore-kaldi-rnnlm-pruned {SYMBOLS} {{G.fst}} {PARTS} ark:{{lat.txt}}"
        " ark,t:{out/lat}",
    ),
    Job("rescore", f"{RESCORE}=[G.fst] [kaldi] ark:{{lat.ark}} ark:{{out/lat}}"),
    Job(
        "rescore-nbest",
        f"{RESCORE}=[lm.arpa] --input=nbest --output=nbest --reference=[reference]"
        " --recordings=[recordings] kaldi [nbest] [out/nbest]",
        prints=True,
    ),
    Job(
        "rescore-slf", f"{RESCORE}=lm.arpa --input=slf --output=nbest kaldi [u.slf] -", prints=True
    ),
    Job(
        "rescore-slf-script",
        f"{RESCORE}=lm.arpa --input=slf kaldi scp:{{slf.scp}} ark,t:-",
        prints=True,
    ),
    Job(
        "rescore-tsv",
        "rnnlm-rescore --input=tsv --reference=reference --tune --write-config=[out/weights] kaldi"
        " [lists.tsv] [out/best]",
        prints=True,
    ),
    Job("rescore-jsonl", "rnnlm-rescore --input=jsonl lm.arpa [lists.jsonl] -", prints=True),
    Job("rescore-espnet", "rnnlm-rescore --input=espnet kaldi [espnet] [out/best]"),
    Job(
        "rescore-boosted",
        "rnnlm-rescore --input=tsv --boost=[phrases] --add-model=[pretrained] --prompt=[letters]"
        " --weight=1 --add-weight=1 kaldi lists.tsv [out/best]",
    ),
    Job(
        "rescore-report",
        "rnnlm-rescore --input=tsv --report=[out/page] kaldi lists.tsv scratch/best",
    ),
    Job("rescore-ctm", f"{RESCORE}=G.fst --output=ctm kaldi ark:lat.ark [out/ctm]"),
    Job("info-model", "rnnlm-info [packed]", prints=True),
    Job(
        "export-pretrained",
        "rnnlm-export --quantize=int8 [pretrained] scratch/packed"
        " && rnnlm-score scratch/packed letters >scratch/scores && cp scratch/scores out",
    ),
    Job(
        "fit-prose",
        f"{FIT} --epochs=1 --prose --subwords=[pretrained/tokenizer.json] [documents] scratch/model"
        " && cp scratch/model/final.raw out",
    ),
    Job("wer", "rnnlm-wer [reference] reference", prints=True),
    Job("score", "rnnlm-score [fit] [dev]", prints=True),
    Job("score-packed", "rnnlm-score --summary [packed] [dev.gz]", prints=True),
    Job(
        "score-mixed",
        "rnnlm-score --arpa=[lm.arpa] --dev=[letters] kaldi [letters.xz]",
        prints=True,
    ),
    Job("score-subwords", "rnnlm-score [subwords] [dev.bz2]", prints=True),
    Job("generate", "rnnlm-generate --count=5 [packed]", prints=True),
    Job("export-packed", "rnnlm-export --quantize=int8 [packed] [out/packed]"),
    Job("export-onnx", "rnnlm-export --format=onnx [packed] [out/lm]"),
    Job(
        "export-vosk",
        "rnnlm-export --format=vosk --words=[graph-words] fit [out/vosk]",
        last="vosk/final.raw",
    ),
    Job(
        "adapt",
        "rnnlm-fit --use-gpu=no --epochs=1 --init=[packed] --words=[word-list] [train]"
        " scratch/model && cp scratch/model/final.raw scratch/model/config/words.txt out",
    ),
    Job("validate", "rnnlm-recipe validate-config-dir [text] [config]"),
    Job(
        "word-features",
        "rnnlm-recipe get-word-features --unigram-probs=[fit/unigram_probs.txt]"
        " [fit/config/words.txt] [fit/config/features.txt]",
        prints=True,
    ),
    Job(
        "split",
        f"rnnlm-recipe prepare-split-data {ENCODING} --num-splits=2 [text] [out/text]",
        last="text/info/num_splits",
    ),
    Job("change-vocab", "rnnlm-recipe change-vocab [graph-words] fit [out/new]", "new/final.raw"),
    Job("best-model", "rnnlm-recipe get-best-model [exp]", prints=True),
    Job("sentence-costs", "rnnlm-recipe compute-sentence-scores kaldi out [reference] [out/costs]"),
    Job("learn-text", f"{BAG} --format=text --vocabulary=[vocabulary] [reviews] scratch/model"),
    Job("learn-slots", f"{BAG} --format=slots --filelist=[filelist] [slots] scratch/model"),
    Job("learn-ctf", f"{ROWS} --format=ctf [ctf] scratch/model"),
    Job("learn-images", f"{ROWS} --format=images --mean-file=[mean.xml] [map] scratch/model"),
    Job(
        "learn-fann",
        f"{CLASSIFY} --init=[libcudann] --write-libcudann=[out/net] [fann] scratch/model",
    ),
    Job("predict", "nnet-predict --output=values [classifier] [reviews]", prints=True),
]
JOB = {job.name: job for job in JOBS}
WRITERS = [*TRAINERS, *(job for job in JOBS if "out/" in job.template)]


def by_job(jobs):
    return pytest.mark.parametrize("job", jobs, ids=lambda job: job.name)
