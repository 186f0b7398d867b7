#!/bin/sh
# Install the wheel (built from the sdist) and the git URL outside the checkout; run the demo in each.
set -eu
root=$PWD
uv=$root/.venv/bin/uv
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

"$uv" build --quiet --out-dir "$scratch/dist"
cd "$scratch"
for source in "$scratch"/dist/*.whl "fold-gateway @ git+file://$root"; do
    rm -rf env
    "$uv" venv --quiet --python "$root/.venv/bin/python" env
    "$uv" pip install --quiet --python env --constraint "$root/constraints.txt" "$source"
    for lang in en zh; do
        env/bin/fold demo --lang $lang >demo.txt
        grep -q '"ann-1": "acknowledged"' demo.txt
    done
    env/bin/python -c 'import fold, sys; assert fold.FoldStore and fold.__file__.startswith(sys.prefix)'
    test -s env/lib/python*/site-packages/fold/gateway/apps/canvas/static/LICENSES.txt
    echo "The demo runs from ${source##*/}"
done
