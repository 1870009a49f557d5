import matplotlib.pyplot as plt
import numpy as np
from scipy.spatial.distance import pdist
from threadpoolctl import threadpool_info, threadpool_limits

from minignn import datasets
from minignn.course import draw, panels, start_lesson


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_a_lesson_multiplies_on_one_thread():
    with threadpool_limits(2), plt.rc_context(), np.printoptions():  # each undoes start_lesson
        start_lesson()
        assert blas_threads() <= {1}


def test_no_member_of_the_karate_club_hides_another():
    ax = panels(3, size=(11, 3.3))[0]  # the smallest panel in which a lesson draws the club
    draw(datasets.load("karate").adjacency, ax=ax)
    ax.figure.draw_without_rendering()
    (nodes,) = ax.collections
    centres = ax.transData.transform(nodes.get_offsets()) * 72 / ax.figure.dpi  # in points
    plt.close(ax.figure)
    assert pdist(centres).min() > np.sqrt(nodes.get_sizes()[0])
