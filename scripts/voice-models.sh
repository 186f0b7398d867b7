#!/bin/sh
# Put Kokoro in .tools/kokoro, laid out as `[voice.local] models` expects, for the tests.
# The voice files come from the maker's npm package, because some mirrors of the hub lack them.
set -eu
folder=.tools/kokoro
[ ! -f "$folder/voices/zf_xiaoxiao.bin" ] || exit 0
.venv/bin/uv run --quiet --no-project --python .venv --with huggingface-hub python - "$folder" <<'PYTHON'
import sys
from huggingface_hub import hf_hub_download

for name in ("tokenizer.json", "onnx/model.onnx"):
    hf_hub_download("onnx-community/Kokoro-82M-v1.0-ONNX", name, local_dir=sys.argv[1])
PYTHON
package=$(cd "$folder" && npm pack --silent kokoro-js@1.2.1)
tar -xzf "$folder/$package" -C "$folder" --strip-components 1 package/voices
rm "$folder/$package"
