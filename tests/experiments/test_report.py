import json
import re
from dataclasses import dataclass, replace
from html.parser import HTMLParser

import numpy as np
import pytest
import scipy.sparse as sp

from minignn.datasets import Dataset, Split, generators
from minignn.experiments.findings import diagnose
from minignn.experiments.report import report
from minignn.models import GCN

pytestmark = pytest.mark.filterwarnings("error")
DATA = generators.block_model(45, degree=4)


class Page(HTMLParser):
    def __init__(self, model, data):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.source = report(diagnose(model, data))
        self.frames = json.loads(re.search(r"const frames = (.*);", self.source)[1])
        self.feed(self.source)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.links += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_the_page_loads_nothing_and_names_stay_text():
    odd = r"</script><i>R&D $\x$"
    ids = [f"{odd}{i}" for i in range(45)]
    data = replace(DATA, name=odd, node_ids=ids, class_names=[odd, "b", "c"], notes=[odd])
    page = Page(GCN(layers=3, epochs=5), data)
    assert page.links and all(link.startswith("data:") for link in page.links)
    assert "://" not in page.source
    assert (page.tags.count("script"), page.tags.count("i")) == (1, 0)
    assert f"{odd}0: {odd}" in page.text
    assert [len(frame["points"]) for frame in page.frames] == [2 * page.tags.count("circle")] * 3
    assert page.frames[0]["points"] != page.frames[2]["points"]


def test_a_model_that_diverges_still_gets_a_page():
    page = Page(GCN(layers=8, lr=1e30), DATA)
    assert "The controls show divergence" in page.text
    assert len(page.frames) == 8


AWKWARD = {
    "directed, weighted": replace(DATA, adjacency=2.5 * sp.triu(DATA.adjacency)),
    "micro-F1": replace(DATA, labels=(DATA.features[:, :3] > 0).astype(int)),
    "features 1,": replace(DATA, features=np.zeros((45, 1))),
    "edges 0,": replace(DATA, adjacency=sp.csr_array((45, 45))),
    "classes 1,": replace(DATA, labels=np.zeros(45), class_names=()),
    "nodes 2,": Dataset(generators.path(2), np.eye(2), [0, 1], [Split([0], [1], [])]),
}


@pytest.mark.slow
@pytest.mark.parametrize("fact", AWKWARD)
def test_an_awkward_graph_gets_a_whole_page(fact):
    page = Page(GCN(epochs=5), AWKWARD[fact])
    assert fact in page.text
    assert page.tags.count("img") == 3
    assert not re.search(r"\bnan\b", page.text)


def test_a_model_need_not_call_watch():
    @dataclass(frozen=True, kw_only=True)
    class Silent(GCN):
        def forward(self, params, X, P, rng=None, *, watch=None):
            return super().forward(params, X, P, rng)

    assert [frame["caption"] for frame in Page(Silent(epochs=5), DATA).frames] == ["logits"]
