"""What test_export_consumers.py runs in the environment that has the ONNX packages.

For each line of JSON, [folder, function, arguments], it prints the result as a line of JSON.
"""

import json
import os
import sys
import traceback
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import sentencepiece
from onnx import numpy_helper, parser


def open_session(path):
    onnx.checker.check_model(path, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(path, options)


def score_offline(folder, batches):
    session = open_session(f"{folder}/no-state.onnx")
    scores = []
    for batch in batches:
        lengths = np.array([len(tokens) for tokens in batch])
        x = np.zeros((len(batch), lengths.max()), np.int64)
        for row, tokens in zip(x, batch, strict=True):
            row[: len(tokens)] = tokens
        scores += (-session.run(None, {"x": x, "x_lens": lengths})[0]).tolist()
    return scores


def score_streaming(folder, sentences):
    """Each sentence token by token; and in two pieces, beside another sequence."""
    session = open_session(f"{folder}/with-state.onnx")
    about = session.get_modelmeta().custom_metadata_map
    sos, eos = int(about["sos_id"]), int(about["eos_id"])

    def feed(*pieces):
        shape = int(about["num_layers"]), len(pieces[0]), int(about["hidden_size"])
        h = c = np.zeros(shape, np.float32)
        for x in pieces:
            scores, h, c = session.run(None, {"x": np.array(x), "h0": h, "c0": c})
            assert scores.shape == (len(x), int(about["vocab_size"]))
            yield scores[-1].astype(float)

    stepwise, piecewise = [], []
    for tokens in sentences:
        steps = feed(*([[token]] for token in [sos, *tokens]))
        stepwise.append(
            sum(scores[token] for scores, token in zip(steps, [*tokens, eos], strict=True))
        )
        if len(tokens) >= 4:
            pieces = [sos], tokens[:2], tokens[2:]
            *_, scores = feed(*([[sos] * len(piece), piece] for piece in pieces))
            piecewise.append(scores[eos] - scores[0])
    return stepwise, piecewise


def operators(path):
    return [node.op_type for node in onnx.load(path).graph.node]


def train_pieces(text, size, like_icefall):
    """Writes bpe.model and tokens.txt."""
    special = {"user_defined_symbols": ["<blk>", "<sos/eos>"], "unk_id": 2} if like_icefall else {}
    sentencepiece.SentencePieceTrainer.train(
        input=text,
        model_prefix="bpe",
        model_type="bpe",
        vocab_size=size,
        hard_vocab_limit=False,
        bos_id=-1,
        eos_id=-1,
        minloglevel=2,
        **special,
    )
    pieces = sentencepiece.SentencePieceProcessor("bpe.model")
    lines = [f"{pieces.id_to_piece(i)} {i}\n" for i in range(len(pieces))]
    Path("tokens.txt").write_text("".join(lines), encoding="utf-8")


def encode(sentences):
    return sentencepiece.SentencePieceProcessor("bpe.model").encode(sentences)


def write_transducer(streaming, likely, less_likely):
    """A recogniser that, whatever the audio, hears one of two sentences of equally many pieces."""
    size = len(sentencepiece.SentencePieceProcessor("bpe.model"))
    likely, less_likely = encode([likely, less_likely])
    frames = np.full((len(likely) + 1, size), -100, np.float32)
    for frame, first, second in zip(frames, [*likely, 0], [*less_likely, 0], strict=True):
        frame[second] = -0.3
        frame[first] = 0

    def write(name, graph, constants=(), **metadata):
        model = parser.parse_model(f'<ir_version: 7, opset_import: ["": 13]> {name} {graph}')
        for key, value in dict(constants).items():
            model.graph.initializer.append(numpy_helper.from_array(np.asarray(value), key))
        onnx.helper.set_model_props(model, {key: str(value) for key, value in metadata.items()})
        onnx.save(model, f"{name}.onnx")

    if streaming:  # h counts the frames
        write(
            "encoder",
            f"""(float[1,9,80] x, float[1,1,1] h, float[1,1,1] c)
            => (float[1,1,{size}] out, float[1,1,1] next_h, float[1,1,1] next_c) {{
              position = Min(h, last)  index = Cast<to=7>(position)  flat = Flatten(index)
              out = Gather(frames, flat)  next_h = Add(h, one)  next_c = Identity(c) }}""",
            {"frames": frames, "last": np.float32(len(likely)), "one": np.float32(1)},
            model_type="lstm",
            T=9,
            decode_chunk_len=4,
            num_encoder_layers=1,
            rnn_hidden_size=1,
            d_model=1,
        )
    else:
        write(
            "encoder",
            f"""(float[1,T,80] x, int64[1] x_lens) => (float[1,F,{size}] out, int64[1] out_lens) {{
              out = Identity(frames)  out_lens = Identity(count) }}""",
            {"frames": frames[None], "count": [len(frames)]},
            model_type="zipformer",
        )
    write(
        "decoder",
        f"(int64[N,2] y) => (float[N,{size}] out) {{ f = Cast<to=1>(y)  out = MatMul(f, zeros) }}",
        {"zeros": np.zeros((2, size), np.float32)},
        vocab_size=size,
        context_size=2,
    )
    port = f"float[N,{size}]"
    write("joiner", f"({port} a, {port} b) => ({port} out) {{ out = Add(a, b) }}", joiner_dim=size)


if __name__ == "__main__":
    for folder, function, arguments in map(json.loads, sys.stdin):
        os.chdir(folder)
        try:
            reply = {"result": globals()[function](*arguments)}
        except Exception:
            reply = {"error": traceback.format_exc()}
        print(json.dumps(reply), flush=True)
