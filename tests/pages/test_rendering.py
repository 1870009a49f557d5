import numpy as np
import pytest

from minignn.pages.rendering import Page, render, rounded

TAGS = "</script><b id='made'>\"&amp;"


class Plain(Page):
    def html(self):
        return render("base.html", title=TAGS, data={"text": TAGS, "H": np.array([[1, np.inf]])})


def test_rounding_keeps_significant_digits():
    assert rounded([[1234.567, -1.23456e-9, 0]], 3) == [[1230, -1.23e-9, 0]]


@pytest.mark.slow
def test_text_stays_text_in_a_file_and_in_a_notebook(visit, tmp_path):
    notebook = tmp_path / "notebook.html"
    notebook.write_text(Plain()._repr_html_(), encoding="utf-8")
    for frame in (visit(Plain()).main_frame, visit(notebook).frames[1]):
        assert frame.inner_text("h1") == TAGS
        assert frame.evaluate("DATA") == {"text": TAGS, "H": [[1, np.inf]]}
        assert frame.locator("#made").count() == 0
