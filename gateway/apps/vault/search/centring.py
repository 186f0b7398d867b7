"""Taking out of each vector what all of a model's vectors have in common.

One model gives unrelated texts a cosine of 0.1, and another 0.5. Without its common direction, the
second is on the scale of the first, so the same thresholds serve both.
"""

from collections.abc import Sequence

import numpy as np

from fold.gateway.apps.vault.search.models import Embedder, Floats, unit

_CROWDED = 0.3  # the mean cosine of unrelated texts, above which a model needs this
# Unrelated to each other, so that their mean has no subject. If they change, so must the edition
# in meaning.py.
_EVERYDAY = (
    ("The kettle is on the top shelf", "水壶放在最上面的架子上"),
    ("Why do leaves turn red in autumn?", "秋天的树叶为什么会变红？"),
    ("I will water the roses tomorrow", "我明天给玫瑰浇水"),
    ("Forgot my umbrella at the museum", "把雨伞忘在了博物馆"),
    ("A short history of the violin", "小提琴简史"),
    ("Should I paint the fence green?", "我该把栅栏刷成绿色吗？"),
    ("The printer needs more paper", "打印机没纸了"),
    ("How to fold a paper crane", "怎样折千纸鹤"),
    ("We watched the swimming final together", "我们一起看了游泳决赛"),
    ("Prices rose a little last spring", "去年春天物价略有上涨"),
    ("Open the menu and choose a font", "打开菜单，选择一种字体"),
    ("Going to ask my neighbour about her cat", "打算问问邻居她家猫的事"),
    ("Whales can hold their breath for an hour", "鲸能憋气一个小时"),
    ("Left the soup on the stove for too long", "汤在炉子上炖得太久了"),
    ("The council meets in the old library", "议会在老图书馆开会"),
    ("What is the square root of two?", "二的平方根是多少？"),
)


class Centred:
    def __init__(self, model: Embedder) -> None:
        self._model, self.reads = model, model.reads
        sample = [text for pair in _EVERYDAY for text in pair if model.reads(text)]
        mean = model(sample).mean(axis=0)
        self._common = unit(mean[None])[0] if mean @ mean > _CROWDED else np.zeros_like(mean)

    def __call__(self, texts: Sequence[str]) -> Floats:
        vectors = self._model(texts)
        return unit(vectors - np.outer(vectors @ self._common, self._common))
