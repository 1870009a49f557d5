from pathlib import Path

import numpy as np
import pytest

from minignn import InputError
from minignn.tools.pages.rendering import Page, render, rounded, with_values

TAGS = "</script><b id='made'>\"&amp;"


class Plain(Page):
    def html(self):
        return render(
            Path("base.html"), title=TAGS, data={"text": TAGS, "H": np.array([[1, np.inf]])}
        )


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


def test_a_caption_gets_its_settings_values():
    caption = "`heads` heads of width `hidden`, `steps` times over, on the `nodes`"
    settings = {"heads": 1, "hidden": 16, "steps": 1, "nodes": np.arange(3)}
    assert with_values(caption, settings) == "1 head of width 16, once, on the `nodes`"


def test_a_suffix_that_promises_another_format_is_refused(tmp_path):
    with pytest.raises(InputError, match="cannot write a .pdf file; end the name in .html"):
        Plain().save(tmp_path / "page.pdf")
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_a_notebook_that_removes_the_frame_says_what_to_do(visit, tmp_path):
    notebook = tmp_path / "notebook.html"
    notebook.write_text(Plain()._repr_html_(), encoding="utf-8")
    tab = visit(notebook)
    assert tab.inner_text("body").strip() == ""
    tab.evaluate("document.querySelector('iframe').remove()")  # as JupyterLab's sanitiser does
    assert "Run this cell again" in tab.inner_text("body")


@pytest.mark.slow
def test_firefox_runs_a_page(visit_in_firefox):
    tab = visit_in_firefox(Plain())
    tab.press("body", "ArrowRight")
    assert tab.inner_text("h1") == tab.evaluate("DATA.text") == TAGS
