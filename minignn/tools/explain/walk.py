"""A recorded pass, ready to print, to save and to show in a notebook."""

import copy
from pathlib import Path

from minignn.errors import InputError, require_suffix, unknown
from minignn.gradcheck import Report
from minignn.tools.explain import handout, layers, page, text, verdicts
from minignn.tools.explain.equations import notation
from minignn.tools.explain.labels import Labels
from minignn.tools.explain.latex import render_latex
from minignn.tools.explain.small_graph import SmallGraph
from minignn.tools.explain.step import Step
from minignn.tools.pages.rendering import Page, render
from minignn.training.outputs import BLANK_CHECKSUM, UNEDITED, Kind, with_checksum, write_text

MOST_STEPS = 600
FAILING_INPUT = "The usual numbers hide the mistake. This is the checker's smallest failing input."


class Walk(Page):
    """`steps` holds the calls, forward and backward, in the order in which they finished.

    `outline` holds the outermost steps. `pages` holds all that the page shows, in its order: the
    calls, and also the layers, the lines of code between the calls, and Adam's update.
    """

    def __init__(
        self,
        title: str,
        outline: list[Step],
        names: dict[int, str],
        notes: list[str],
        graph: SmallGraph | None = None,
        labels: Labels | None = None,
    ) -> None:
        self.title, self.outline, self.notes, self.graph = title, outline, notes, graph
        self.labels = labels or Labels()
        self.report: Report | None = None  # the checker's, from other inputs than this pass's
        self.steps = [s for top in outline for s in top.in_finishing_order() if s.kind == "call"]
        self.pages = [step for top in outline for step in top.in_reading_order()]
        if len(self.pages) > MOST_STEPS:
            count = f"{MOST_STEPS} steps, not {len(self.pages):,}"
            raise InputError(f"explain shows up to {count}; use fewer layers")

        names = {id(A): name for name, A in outline[0].inputs.items()} | names
        last = [step for step in outline if step.direction == "backward"][-1:]
        names |= {id(G): name for step in last for name, G in step.outputs.items()}
        for number, step in enumerate(self.pages, 1):
            step.number = number
            step.aliases |= names if step.parent else {}
            if step.kind == "layer":  # W1, and not params["W1"]
                step.inputs = {names.get(id(A), k): A for k, A in step.inputs.items()}
                step.outputs = {names.get(id(A), k): A for k, A in step.outputs.items()}
        for step in (step for top in outline for step in top.in_finishing_order()):
            layers.chain_equations(step)
        self.notation = notation(equation for step in self.pages for equation in step.equations)
        self.start = next(iter(self.wrong_steps), self.pages[0])

    @property
    def ok(self) -> bool:
        """Whether finite differences confirm each backward step, and the whole on other inputs."""
        return self._verdict().tone == "good"

    @property
    def wrong_steps(self) -> list[Step]:
        """The backward steps that are wrong, though no step inside them is."""
        return [step for step in self.steps if verdicts.culprit_in(step) is step]

    def find(self, function: str, direction: str = "forward") -> Step:
        """The first step of an op, such as "relu", or of a layer, such as "layer 2"."""
        if direction not in ("forward", "backward"):
            raise unknown("direction", direction, ["forward", "backward"])
        steps = [step for step in self.pages if step.direction in (direction, "update")]
        for step in steps:
            if step.function == function:
                return step
        raise unknown(
            "step", function, dict.fromkeys(s.function for s in steps if s.kind != "line")
        )

    def at(self, function: str, direction: str = "forward") -> "Walk":
        """The same walk, with its page open at the step that `find` gives."""
        walk = copy.copy(self)
        walk.start = self.find(function, direction)
        return walk

    def summary(self) -> str:
        """The verdict on the whole pass, in a sentence."""
        return self._verdict().text

    def html(self) -> str:
        return render(
            Path(__file__).parent / "page" / "explain.html",
            title=f"{self.title}, step by step",
            verdict=self._verdict(),
            notes=self._notes(),
            data=page.data_of(self.outline, self.labels, self.graph) | {"start": self.start.number},
        )

    def latex(self) -> str:
        """The text of a LaTeX document that works through the pass."""
        document = render_latex(
            "walk.tex",
            checksum=BLANK_CHECKSUM,
            title=f"{self.title}, step by step",
            notes=[*self.notes, self.summary(), *self.notation],
            graph=self.graph and handout.drawing(self.graph),
            steps=[handout.worked_step(step, self.labels) for step in self.pages],
        )
        return with_checksum(document)

    def save(self, path: str | Path, *, overwrite: bool = False) -> None:
        """Write the page if the name ends in .html, or a worked example if it ends in .tex.

        A .tex file that has been edited is replaced only if `overwrite` is true.
        """
        kind = kind_of(path)
        write_text(path, self.latex() if kind else self.html(), kind, overwrite)

    def _notes(self) -> list[str]:
        tried = self.report.tried if self.report is not None and self.ok else None
        return [*self.notes, f"The full gradient check passed. {tried}"] if tried else self.notes

    def _verdict(self) -> verdicts.Verdict:
        return verdicts.of_pass(self.steps, self.report)

    def __repr__(self) -> str:
        steps = [text.of_step(step, self.labels) for step in self.pages]
        opening = "\n".join([f"{self.title}, step by step", *self.notation])
        return "\n\n".join([opening, *steps, "\n".join([*self._notes(), self.summary()])])


def kind_of(path: str | Path) -> Kind | None:
    """What a walk saved under this name may replace: unedited LaTeX, or as a page, any file."""
    require_suffix(path, ".html", ".htm", ".tex")
    return UNEDITED if Path(path).suffix.lower() == ".tex" else None


def clearer(usual: Walk, failing: Walk) -> Walk:
    """The walk that shows more of a mistake: a wrong step, and better still wrong numbers."""
    return max(usual, failing, key=lambda walk: (walk.start.is_wrong, bool(walk.start.disputed)))
