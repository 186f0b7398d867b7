"""Search by meaning: with tiny ONNX models and, in the full run, with the real ones."""

import json
import shutil
import sqlite3
from contextlib import closing

import ml_dtypes
import numpy as np
import pytest
from safetensors.numpy import save_file

from benchmarks.vault_recall import ranks, warned
from fold import FoldError
from fold.gateway.apps.vault.search.index import Index
from fold.gateway.apps.vault.search.model_files import EMBEDDING, locate
from fold.gateway.apps.vault.search.models import Embedder
from fold.gateway.apps.vault.search.tables import FILE_NAME
from fold.gateway.apps.vault.vault import Vault
from tests.support import tiny_models
from tests.support.vault import add, command, files, fresh_vault, write
from tests.support.vault_search import MINILM, MODELS, ROOT, errors_vault, recall_vault, rows


@pytest.fixture
def model(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tiny_models.embedder(tmp_path / "embedder")


def opened(tmp_path, **search):
    vault = fresh_vault(tmp_path / "vault", search=search)
    for name, text in {"a": "my automobile", "b": "a loaf", "c": "汽车 很好"}.items():
        if not (vault.root / f"{name}.md").exists():
            write(vault, f"{name}.md", text)
    return Index(vault)


def found(index, query):
    return [hit.note.id for hit in index.search(query) if hit.relevant]


def test_notes_are_found_by_meaning_in_either_language(tmp_path, model):
    with opened(tmp_path, embedding=model) as index:
        assert (sorted(found(index, "car")), found(index, "面包")) == (["a", "c"], ["b"])
        assert index.semantic and index.notices() == []


def test_found_both_ways_beats_found_one_way_and_words_alone_still_count(tmp_path, model):
    with opened(tmp_path, embedding=model) as index:
        write(index.vault, "both.md", "car insurance and bread")
        add(index.vault, "raw", "clipped", "insurance of a car, at some length")
        order = found(index, "car insurance")
        assert max(order.index("both"), order.index("clipped")) < order.index("a")


def test_only_new_passages_are_embedded(tmp_path, model):
    with opened(tmp_path, embedding=model) as index:
        long = "".join(f"Sentence {n} is about nothing. " * 12 + "\n" for n in range(5))
        write(index.vault, "x/long.md", long)
        assert index.refresh(2).embedded == 2 and "not yet found" in index.notices()[0]
        assert index.refresh().embedded > 4 and found(index, "release") == []
        write(index.vault, "x/long.md", long + "The launch went well")
        assert index.refresh().embedded == 1
        (index.vault.root / "x").rename(index.vault.root / "y")
        assert index.refresh().embedded == 0
        assert [hit.note.path for hit in index.search("release", 1)] == ["y/long.md"]


def test_another_model_embeds_anew_but_a_missing_one_costs_no_vectors(tmp_path, model):
    def embedded(name):
        with opened(tmp_path, embedding=name) as index:
            return index.refresh().embedded

    other = tiny_models.embedder(tmp_path / "other", chinese=False)
    assert [embedded(name) for name in (model, "/nowhere", model, other)] == [3, 0, 0, 3]


@pytest.mark.parametrize("fault", ["absent", "not fetched", "garbage", "reranker"])
def test_a_model_that_cannot_be_used_leaves_words_and_says_why(tmp_path, model, fault):
    (tmp_path / "embedder" / "model.onnx").write_text("garbage")
    name = {
        "absent": "/nowhere",
        "not fetched": "someone/some-model",
        "garbage": model,
        "reranker": tiny_models.reranker(tmp_path / "scores", {}),
    }[fault]
    with opened(tmp_path, embedding=name) as index:
        assert found(index, "loaf") == ["b"] and not index.semantic
        (notice,) = index.notices()
        assert "words alone" in notice and name in notice
        assert command(index.vault, "index") == 1


def test_vectors_that_an_earlier_release_made_are_made_again(tmp_path, model):
    with opened(tmp_path, embedding=model) as index:
        index.refresh()
        with closing(sqlite3.connect(index.vault.cache(FILE_NAME))) as db, db:
            made_by = f"{locate(model, tmp_path).fingerprint} "
            db.execute("UPDATE facts SET value = ? WHERE name = 'model'", (made_by,))
        assert [index.refresh().embedded, index.refresh().embedded] == [3, 0]


def test_a_model_to_which_all_texts_are_alike_tells_them_apart_all_the_same(tmp_path):
    with opened(tmp_path, embedding=tiny_models.embedder(tmp_path / "m", common=3)) as index:
        assert (sorted(found(index, "car")), found(index, "bread")) == (["a", "c"], ["b"])


def test_a_damaged_vector_heals(tmp_path, model):
    with opened(tmp_path, embedding=model) as index:
        index.refresh()
        with closing(sqlite3.connect(index.vault.cache(FILE_NAME))) as db:
            db.executescript("UPDATE passages SET vector = x'00'")
        assert found(index, "bread") == ["b"] and "damaged" in index.notices()[0]


@pytest.mark.parametrize(("score", "order"), [(3, ["z", "x"]), (-1, ["x", "z"])])
def test_the_reranker_moves_a_hit_only_when_it_is_sure(tmp_path, score, order):
    reranker = tiny_models.reranker(tmp_path / "scores", {"ripe": score, "sour": -5})
    with opened(tmp_path, reranker=reranker) as index:
        write(index.vault, "x.md", "plum plum sour")
        write(index.vault, "z.md", "plum ripe with other words")
        assert found(index, "plum") == order
        assert found(index, "plum " * 50) == ["x", "z"]  # too long to read beside a passage


def test_english_models_are_kept_away_from_chinese(tmp_path):
    embedding = tiny_models.embedder(tmp_path / "embedder", chinese=False)
    reranker = tiny_models.reranker(tmp_path / "scores", {"ripe": 3}, chinese=False)
    with opened(tmp_path, embedding=embedding, reranker=reranker) as index:
        write(index.vault, "x.md", "李子 李子")
        write(index.vault, "z.md", "李子 ripe with other words")
        assert found(index, "李子") == ["x", "z"]
        assert ["cannot read Chinese" in notice for notice in index.notices()] == [True, True]
        assert found(index, "bread") == ["b"]


def test_models_are_fetched_once_tried_and_then_set(tmp_path, model, monkeypatch):
    import huggingface_hub

    def download(name, file, local_dir):
        (local_dir / file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(tmp_path / "embedder" / file.rpartition("/")[2], local_dir / file)

    listed = {"a/good": ["tokenizer.json", "onnx/model.onnx"], "a/torch": ["model.safetensors"]}
    monkeypatch.setattr(huggingface_hub, "list_repo_files", listed.__getitem__)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    vault = opened(tmp_path, rerank=5).vault
    before = files(vault)
    for wrong in (["a/torch"], ["a/absent"], ["a/good", "--reranker", model]):
        with pytest.raises(FoldError, match=r"a/torch|a/absent|not scores"):
            command(vault, "models", "--embedding", *wrong)
    assert files(vault) == before
    assert command(vault, "models", "--embedding", "a/good", "--reranker", "none") == 0
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", None)
    with Index(Vault(vault.root)) as index:
        assert index.vault.config.values["search"] == {"rerank": 5, "embedding": "a/good"}
        assert found(index, "bread") == ["b"]


def test_a_bert_is_converted_when_it_is_fetched(tmp_path, model, monkeypatch):
    import huggingface_hub

    hub, chance = tmp_path / "embedder", np.random.default_rng(1)
    tables = [f"embeddings.{name}_embeddings" for name in ("word", "position", "token_type")]
    parts = [f"attention.self.{name}" for name in ("query", "key", "value")]
    parts += ["attention.output.dense", "intermediate.dense", "output.dense"]
    parts += ["attention.output.LayerNorm", "output.LayerNorm"]
    weights = {}
    for name in (*tables, "embeddings.LayerNorm", *(f"encoder.layer.0.{part}" for part in parts)):
        weights[f"{name}.weight"] = (
            np.ones(32, "f4") if "Norm" in name else chance.normal(0, 0.2, (32, 32)).astype("f4")
        )
        weights[f"{name}.bias"] = np.zeros(32, "f4")
    # Real tables have a few large values, which must not cost the other rows their bits.
    weights["embeddings.word_embeddings.weight"][-1] *= 1000
    save_file(weights, hub / "model.safetensors")
    config = {"architectures": ["BertModel"], "hidden_act": "gelu", "layer_norm_eps": 1e-12}
    config |= {"hidden_size": 32, "num_attention_heads": 2, "num_hidden_layers": 1}
    (hub / "config.json").write_text(json.dumps(config))

    def download(name, file, local_dir):
        local_dir.mkdir(parents=True, exist_ok=True)
        shutil.copy(hub / file, local_dir)

    listed = ["config.json", "model.safetensors", "tokenizer.json"]
    monkeypatch.setattr(huggingface_hub, "list_repo_files", lambda name: listed)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    vault = opened(tmp_path).vault
    assert command(vault, "models") == 0
    assert Vault(vault.root).config.values["search"] == {"embedding": EMBEDDING}
    embed = Embedder(locate(EMBEDDING, vault.root))
    (alone,), (padded, other) = embed(["car"]), embed(["car", "bread loaf launch friday"])
    assert alone @ padded > 0.9999 > 0.9 > alone @ other
    assert alone @ embed(["bread"])[0] < 0.9

    # The same model as an XLM-RoBERTa, in bfloat16, and beside an ONNX file of the hub's.
    places = "embeddings.position_embeddings.weight"
    weights[places] = np.vstack([np.full((2, 32), chance.normal(0, 2, 32)), weights[places]])
    halved = {name: each.astype(ml_dtypes.bfloat16) for name, each in weights.items()}
    save_file(halved, hub / "model.safetensors")
    config |= {"architectures": ["XLMRobertaModel"], "pad_token_id": 1}
    (hub / "config.json").write_text(json.dumps(config))
    listed.append("model.onnx")
    assert command(vault, "models", "--embedding", "a/xlm") == 0
    assert Embedder(locate("a/xlm", vault.root))(["car"])[0] @ alone > 0.99
    (hub / "config.json").write_text(json.dumps(config | {"architectures": ["MPNetModel"]}))
    assert command(vault, "models", "--embedding", "a/other") == 0
    assert locate("a/other", vault.root).weights.name == "model.onnx"


def test_a_note_is_found_by_its_headings_which_no_passage_shows_twice(tmp_path, model):
    with opened(tmp_path, embedding=model) as index:
        filler = "Sentence about nothing. " * 30
        write(index.vault, "aside.md", f"Sundry launch\n{filler}\nfriday\n{filler}")
        write(index.vault, "section.md", f"Sundry launch\n{filler}\n## friday\n{filler}")
        paths = [hit.note.path for hit in index.search("weekend")]
        assert paths.index("section.md") < paths.index("aside.md")
        assert not any("friday" in hit.passage for hit in index.search("sundry"))


@pytest.mark.full
def test_the_default_model_is_converted_faithfully():
    """The cosines are those of the float weights. The long text is past a layer's window."""
    long = " ".join(text for _, _, text in rows("notes")[:6])
    texts = [long, "How does Redis lose data?", "数据库连接池开多大"]
    first, *others = Embedder(locate(MODELS["embedding"], ROOT))(texts)
    assert [first @ each for each in others] == pytest.approx([0.8256, 0.7951], abs=0.004)


@pytest.mark.full
def test_the_default_model_halves_the_misses_of_words_in_each_language(tmp_path):
    with Index(recall_vault(tmp_path, embedding=MODELS["embedding"])) as index:
        index.refresh()
        assert index.notices() == []
        stages = [ranks(index, stage, "held-out") for stage in ("words", "fused")]
    for lang in ("en", "zh"):
        words, fused = (sum(g.count(5) for (of, _), g in s.items() if of == lang) for s in stages)
        assert 2 * fused <= words and fused <= 3  # of 36


@pytest.mark.full
def test_minilm_earns_its_place_and_a_reranker_loses_nothing(tmp_path):
    with Index(recall_vault(tmp_path, **MODELS | {"embedding": MINILM})) as index:
        index.refresh()
        assert index.notices() == []
        stages = [ranks(index, stage, "held-out") for stage in ("words", "fused", "reranked")]
    for lang in ("en", "zh"):
        words, fused, reranked = (
            [rank for (of, _), group in stage.items() if of == lang for rank in group]
            for stage in stages
        )
        assert 1.5 * words.count(0) < min(fused.count(0), reranked.count(0))
        assert reranked.count(5) <= fused.count(5) <= 0.1 * len(fused)


@pytest.mark.full
@pytest.mark.parametrize("real", [MODELS["embedding"], MINILM], ids=["granite", "minilm"])
def test_a_real_model_warns_of_four_repeats_in_five_and_of_nothing_unrelated(tmp_path, real):
    with Index(errors_vault(tmp_path, "held-out", embedding=real)) as index:
        said = warned(index, "held-out")
    assert sum(said["en", "repeat"] + said["zh", "repeat"]) >= 32
    assert sum(said["en", "+"] + said["zh", "+"]) <= 2
    assert not any(said["en", "-"] + said["zh", "-"])
