"""Slips that a student might make in the exercises of lessons 11 and 15. None may pass."""

import pytest

from tests.tutorials.test_exercises import EXERCISES, edited, judge

SLIPS = [
    ("write_near_identity", "Hs[l].T @ dH", "Hs[l + 1].T @ dH"),
    ("write_near_identity", "Hs[l].T @ dH", "dH.T @ Hs[l]"),
    ("write_near_identity", "Hs[l].T @ dH", "Hs[l].T @ dZ"),
    ("write_near_identity", "dH @ Ms[l].T", "dH @ Vs[l].T"),
    ("write_near_identity", "dH @ Ms[l].T", "dH @ Ms[l]"),
    ("write_near_identity", "reversed(range(len(Ms)))", "range(len(Ms))"),
    ("debug_three_factors", "dZ @ M3.T @ M2.T", "dZ @ M2.T @ M3.T"),
    ("debug_three_factors", "M2.T @ M1.T @ dZ", "M1.T @ M2.T @ dZ"),
    ("debug_look_ahead", "(1 + gamma) * d_ahead", "(1 - gamma) * d_ahead"),
    ("debug_look_ahead", "(1 + gamma) * d_ahead", "2 * d_ahead"),
    ("debug_look_ahead", "P.T @ dZ", "P @ dZ"),
    ("write_wave", "return dH - gamma * d_after", "return dH"),
    ("write_wave", "P.T @ dH", "P @ dH"),
    ("write_wave", "dgamma +=", "dgamma ="),
    ("write_wave", "reversed(moves)", "moves"),
    ("write_wave", "gamma * (dH - d_after)", "gamma * dH"),
    ("write_reversible", "return dH - gamma * d_after", "return dH"),
    ("write_reversible", "(F - H_next) / gamma", "(H_next - F) / gamma"),
    ("write_reversible", "(F - H_next) / gamma", "(F - H_next) * gamma"),
    ("write_reversible", "1 - F**2", "1 - H_next**2"),
    ("write_reversible", "P.T @ (dH * (1 - F**2))", "(P.T @ dH) * (1 - F**2)"),
]


@pytest.mark.slow
@pytest.mark.parametrize("name, right, slip", SLIPS)
def test_the_slip_is_marked_wrong(tmp_path, name, right, slip):
    assert judge(EXERCISES[name], edited(tmp_path, name, (right, slip))).status == "wrong"
