"""What finite differences say of a step and of a whole pass, in words."""

from typing import Literal, NamedTuple

from minignn.gradcheck import Report
from minignn.tools.explain.step import Step


class Verdict(NamedTuple):
    tone: Literal["good", "bad", "unsure", ""]
    text: str
    details: tuple[str, ...] = ()
    see: int | None = None  # the number of a step that tells more


def culprit_in(step: Step) -> Step | None:
    """The first wrong step to finish, of this one and all those inside it."""
    return next((part for part in step.in_finishing_order() if part.is_wrong), None)


def of_step(step: Step) -> Verdict | None:
    if step.direction != "backward":
        return None
    culprit = culprit_in(step)
    if culprit is step:
        see = step.first_misled.number if step.first_misled else None
        text = "Finite differences disagree" if step.disputed else "This backward pass is wrong"
        return Verdict("bad", text, _hints(step), see)
    if step.disputed and not culprit:
        hint = (
            f"This step is right in itself, but the {', '.join(step.disputed)} that "
            f"{step.caller.function} hands it is not the derivative by its output."
        )
        return Verdict("unsure", "It is handed a wrong gradient", (hint,), step.caller.number)
    if culprit:
        return Verdict("unsure", f"{culprit.function}, inside this, is wrong", see=culprit.number)
    if step.report is None:  # a layer or a line, which is checked with the call that holds it
        call = step.caller
        if call.ok:
            return Verdict("good", f"Checked within {call.function}")
        return Verdict("unsure", f"Not confirmed, since {call.function} is not", see=call.number)
    details = tuple(f"d{array.name}: {'; '.join(array.details)}" for array in step.report.arrays)
    details += step.report.notes
    if step.ok:
        return Verdict("good", "Finite differences agree", details)
    return Verdict("unsure", "Finite differences cannot tell", details)


def _hints(step: Step) -> tuple[str, ...]:
    assert step.report is not None
    names_by_hint: dict[str, list[str]] = {}
    for array in step.report.arrays:
        if array.mistake:
            names_by_hint.setdefault(array.mistake.hint, []).append(f"d{array.name}")
    hints = [f"{', '.join(names)}: {hint}" for hint, names in names_by_hint.items()]
    if step.report.fault:
        hints.insert(0, step.report.fault.hint)
    return tuple(hints)


def wiring_of(step: Step) -> tuple[str, ...]:
    """For a wrong step whose ops are right: where its gradients go wrong."""
    ops = [
        part for part in step.in_finishing_order() if part.report is not None and part is not step
    ]
    if not (ops and all(op.ok for op in ops) and step.stretch):
        return ()
    return f"Every op that {step.function} calls is right.", *str(step.stretch).splitlines()


def of_pass(calls: list[Step], search: Report | None) -> Verdict:
    """The verdict on a pass's calls, and on the checker's search over other inputs."""
    checked = [step for step in calls if step.direction == "backward"]
    if first := next((step for step in checked if culprit_in(step) is step), None):
        text = f"The backward pass of {first.function} is wrong, at step {first.number}."
        return Verdict("bad", text, wiring_of(first), first.number)
    if search is not None and search.wrong and search.mistake:
        hint = search.mistake.hint
        return Verdict("bad", f"No step here is wrong, but the full gradient check fails: {hint}")
    if unsure := next((step for step in checked if not step.ok), None):
        text = f"Finite differences cannot tell whether {unsure.function} is right."
        return Verdict("unsure", text, see=unsure.number)
    if not checked:
        return Verdict("", "There is no backward pass to check.")
    if search is not None and not search.ok:
        return Verdict("unsure", "No step here is wrong, but the full gradient check cannot tell.")
    count = f"all {len(checked)} backward calls" if len(checked) > 1 else "the backward pass"
    return Verdict("good", f"Finite differences confirm {count}.")
