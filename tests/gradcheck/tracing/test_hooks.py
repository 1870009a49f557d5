import bdb
import cProfile
import pstats
import re
import sys
from pathlib import Path

import numpy as np
import pytest

import minignn
from minignn.gradcheck.tracing.hooks import on_calls, profiled, traced
from minignn.gradcheck.tracing.lines import trace


def afterwards():
    return 1


def use_both_hooks():
    def skips_its_op(Z):
        return minignn.engine.tanh(Z)[0], lambda dH: dH

    assert minignn.check_gradients(skips_its_op, np.ones(2)).culprit.stretch
    afterwards()


def test_cprofile_goes_on_counting():
    with cProfile.Profile() as profile:
        use_both_hooks()
    assert "afterwards" in pstats.Stats(profile).get_stats_profile().func_profiles


def test_a_debugger_still_stops_at_its_breakpoint():
    stops = []

    class Debugger(bdb.Bdb):
        def user_line(self, frame):
            stops.append(frame.f_code.co_name)
            self.set_continue()

    def run():
        with traced(lambda *_: None), profiled(lambda *_: None):
            afterwards()
        afterwards()

    debugger = Debugger()
    debugger.set_break(__file__, afterwards.__code__.co_firstlineno + 1)
    with traced(lambda *_: None):  # the debugger does not put back what it finds
        debugger.runcall(run)
    debugger.clear_all_breaks()
    assert stops == ["run", "afterwards"]


def test_a_tracer_such_as_coverage_sees_as_many_returns_as_calls():
    events = []

    def count(frame, event, _):
        events.append(event)
        return count

    with traced(count), trace():
        afterwards()
    assert events.count("call") - 1 == events.count("return") > 0  # the last call ends the count


def test_the_hooks_are_put_back_after_an_exception():
    names, earlier = [], (sys.gettrace(), sys.getprofile())
    watching = on_calls(lambda frame: names.append(frame.f_code.co_name))
    with pytest.raises(ZeroDivisionError), traced(lambda *_: None), watching:
        afterwards() / 0
    assert (sys.gettrace(), sys.getprofile()) == earlier and "afterwards" in names


def test_no_other_file_sets_a_hook():
    files = Path(minignn.__file__).parent.rglob("*.py")
    setters = [f.name for f in files if re.search(r"set(trace|profile)\(", f.read_text("utf-8"))]
    assert setters == ["hooks.py"]
