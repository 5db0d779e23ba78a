"""No program writes over what it reads, or passes over a file that it was given."""

import gzip

import pytest
from lattice_files import make_model

RESCORE = "rnnlm-rescore --input=nbest --output=text"
ADD = (
    "lattice-lmrescore-kaldi-rnnlm --bos-symbol=1 --eos-symbol=2"
    " model/word_embedding.final.mat model/final.raw"
)


@pytest.fixture(autouse=True)
def _files(buna):
    make_model(buna, "model", seed=1)
    buna("""echo 'u-1 0 0 a b' >nbest; echo 'u a b' | tee ref >ref2; ln -s nbest link
        printf 'u \\n0 1 5\\n1\\n\\n' >lat; echo 'u lat:2' >scp; echo --weight=0.5 >conf""")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "command",
    [
        f"{RESCORE} model nbest nbest",
        f"{RESCORE} model nbest model/../link",
        f"{RESCORE} model - nbest <nbest",
        f"{RESCORE} model nbest - >>nbest",
        f"{RESCORE} --reference=ref model nbest ref",
        f"{RESCORE} --config=conf model nbest conf",
        f"{RESCORE} model nbest model/config/words.txt",
        f"{ADD} ark:lat ark,t:lat",
        f"{ADD} scp:scp ark:lat",
        f"{ADD} ark:lat ark,scp:out,lat",
        "rnnlm-export --format=packed model model/final.raw",
        "rnnlm-copy --scale=2 model/final.raw model/final.raw",
        "rnnlm-average model/final.raw model/final.raw",
        "rnnlm-init model/config/xconfig model/config/xconfig",
    ],
)
def test_an_output_that_is_an_input_is_refused(buna, command):
    before = contents(buna.folder)
    assert "both an input and an output" in buna.refuses(command)
    assert contents(buna.folder) == before


def test_two_outputs_cannot_share_a_file(buna):
    assert "two outputs" in buna.refuses(f"{ADD} ark:lat ark,scp:out,out")


def test_a_second_file_does_not_replace_the_first(buna):
    command = f"{RESCORE} --reference=ref --reference=ref2 model nbest out"
    assert "names ref and ref2" in buna.refuses(command)


def test_an_option_may_follow_the_arguments(buna):
    buna("rnnlm-rescore model nbest out --input=nbest --output=text")
    assert (buna.folder / "out").read_text() == "u a b\n"


def test_an_archive_named_gz_is_compressed_and_read_back(buna):
    buna(f"{ADD} --lm-scale=0 ark:lat ark,t:out.gz; cp out.gz unnamed")
    text = gzip.decompress((buna.folder / "out.gz").read_bytes()).decode()
    assert text == buna(f"{ADD} --lm-scale=0 ark:unnamed ark,t:-").stdout == "u \n0\t1\t5\n1\n\n"
    assert "compressed archive" in buna.refuses(f"{ADD} ark:lat ark,scp:out.gz,out.scp")
