"""Real ONNX files of a few hundred bytes, whose whole knowledge is a table of words."""

import json

import numpy as np
import onnx

ENGLISH = [["car", "automobile"], ["bread", "loaf"], ["launch", "release"], ["friday", "weekend"]]
CHINESE = ["这份需求延期两周，错误根因还没确认", "汽车", "面包"]
WIDTH = 16


def embedder(folder, chinese=True, common=0):
    """Words of one group have one vector; all others have none. `common` is added to each."""
    groups = [list(group) for group in ENGLISH]
    if chinese:
        groups[0].append("汽车")
        groups[1].append("面包")
    rows = {word: np.eye(WIDTH)[n] for n, group in enumerate(groups) for word in group}
    shared = common * np.eye(WIDTH)[-1]
    return _save(folder, {w: row + shared for w, row in rows.items()}, shared, chinese, False)


def reranker(folder, scores, chinese=True):
    """A pair scores the sum of its words' scores."""
    return _save(folder, {word: [n] for word, n in scores.items()}, [0], chinese, summed=True)


def pictures(folder):
    """A CLIP that knows three colours: a picture's vector is its mean red, green and blue."""
    rows = {word: np.eye(9)[n] for n, word in enumerate(("red", "green", "blue"))}
    _save(folder, rows, np.zeros(9), chinese=False, summed=False)
    (folder / "onnx").mkdir()
    (folder / "model.onnx").rename(folder / "onnx/text_model.onnx")
    usual = {"crop_size": {"height": 8, "width": 8}, "image_mean": [0] * 3, "image_std": [1] * 3}
    (folder / "preprocessor_config.json").write_text(json.dumps(usual))
    seeing = """
        <ir_version: 7, opset_import: ["" : 11]>
        sees (float[1, 3, 8, 8] pixel_values) => (float[1, 9] image_embeds) {
            colour = ReduceMean <axes = [2, 3], keepdims = 0> (pixel_values)
            pads = Constant <value = int64[4] {0, 0, 0, 6}> ()
            image_embeds = Pad (colour, pads)
        }"""
    onnx.save(onnx.parser.parse_model(seeing), folder / "onnx/vision_model.onnx")
    return str(folder)


def _save(folder, rows, unknown, chinese, summed):
    rows = {"[UNK]": unknown, **({CHINESE[0]: unknown} if chinese else {}), **rows}
    table = np.array(list(rows.values()), "<f4")
    vocabulary = {word: n for n, word in enumerate(rows)}
    tokenizer = {
        "version": "1.0",
        "normalizer": {"type": "Lowercase"},
        "pre_tokenizer": {"type": "WhitespaceSplit"},
        "model": {"type": "WordLevel", "vocab": vocabulary, "unk_token": "[UNK]"},
    }
    # The numbers are those of the fields in onnx.proto.
    nodes = [_message((1, "table"), (1, "input_ids"), (2, "rows"), (4, "Gather"))]
    if summed:
        axes, keep = ((1, "axes"), (8, 1), (20, 7)), ((1, "keepdims"), (3, 0), (20, 2))
        attributes = (5, _message(*axes)), (5, _message(*keep))
        nodes.append(_message((1, "rows"), (2, "sum"), (4, "ReduceSum"), *attributes))
    shape = ((1, length) for length in table.shape)
    graph = _message(
        *((1, node) for node in nodes),
        (2, "tiny"),
        (5, _message(*shape, (2, 1), (8, "table"), (9, table.tobytes()))),
        (11, _message((1, "input_ids"), (2, _message((1, _message((1, 7))))))),
        (12, _message((1, "sum" if summed else "rows"), (2, _message((1, _message((1, 1))))))),
    )
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    (folder / "model.onnx").write_bytes(_message((1, 7), (7, graph), (8, _message((2, 11)))))
    return str(folder)


def _message(*fields):
    out = b""
    for number, value in fields:
        if isinstance(value, int):
            out += _varint(number << 3) + _varint(value)
        else:
            data = value.encode() if isinstance(value, str) else value
            out += _varint(number << 3 | 2) + _varint(len(data)) + data
    return out


def _varint(n):
    return bytes([n]) if n < 128 else bytes([n & 127 | 128]) + _varint(n >> 7)
