"""Add an example and a hint to each wrong array of a judgement."""

from dataclasses import replace

import numpy as np

from minignn.gradcheck.hints.example import show
from minignn.gradcheck.hints.mistakes import name_mistake
from minignn.gradcheck.numerics.judgement import Judgement
from minignn.gradcheck.report import ArrayReport, Mistake, Report

HINTED = 8  # arrays; in a deep model, one slip spoils every gradient below it
_BESIDE = "Some entries lie on kinks, so the values shown are for an input a little to one side."
_NEARLY = (
    "Nearly right: it is off by about {:.0e} of its length. An approximation does that, or an "
    "iteration that stops early, or a slip in a small term."
)
_EXACT = {"factor", "sign", "mean", "transpose", "order", "upstream", "nearly right"}
_WIRING = Mistake("wiring", "The evidence does not single out one kind of mistake.")


def with_one_mistake(report: Report) -> Report:
    """A slip in the wiring mimics most mistakes, so name only an exact one that all arrays show."""
    kinds = {array.mistake.kind for array in report.arrays if array.mistake and array.example}
    if len(kinds) == 1 and kinds <= _EXACT:
        return report
    arrays = [replace(one, mistake=_WIRING) if one.example else one for one in report.arrays]
    return replace(report, arrays=tuple(arrays))


def report_with_hints(judgement: Judgement, subject: str, most: int = HINTED) -> Report:
    """Only the last few wrong arrays are examined, since those are nearest to the slip."""
    examined = [name for name in reversed(judgement.wrong) if name in judgement.proofs][:most]

    def with_hint(array: ArrayReport) -> ArrayReport:
        name, rng = array.name, judgement.rng
        if name in judgement.proofs and judgement.is_nearly_right:
            # So small an error fits too many explanations to be given one.
            hint = _NEARLY.format(judgement.error_of(name))
            array = replace(array, mistake=Mistake("nearly right", hint))
        if name not in examined:
            return array
        line = judgement.proofs[name]
        entry = int(line.narrowed().entries[0])
        example, worst = show(name, line.f, entry, rng)
        mistake = array.mistake or name_mistake(name, line.f, entry, rng)
        return replace(array, worst=worst, example=example, mistake=mistake)

    report = judgement.report(subject)
    with np.errstate(all="ignore"):
        arrays = tuple(map(with_hint, report.arrays))
    notes = [_BESIDE] if judgement.witness is not judgement.problem else []
    return replace(report, arrays=arrays, notes=(*report.notes, *notes))
