import shutil
from pathlib import Path


def test_the_steps_print_as_text(minignn):
    out = minignn("explain --model sgc --layers 1").out
    assert "5. forward: SGC.forward > layer 1 > propagate\n    Z = P H\n" in out
    assert "[ 0.5  0.3    0  0.2    0 ]" in out
    assert out.endswith("Finite differences confirm all 4 backward calls.\n")


def test_a_page_of_your_own_model_names_its_mistake(minignn):
    shutil.copy(Path(__file__).parents[1] / "pages" / "students.py", "mine.py")
    out = minignn("explain --model mine.py:ForgetsTheTranspose --out walk.html").out
    assert "The backward pass of smooth is wrong" in out
    assert "# the mistake" in Path("walk.html").read_text("utf-8")
    assert "overwrite" in minignn("explain --model mine.py:Student --out mine.py", status=2).err


def test_data_is_cut_down_with_a_note(minignn):
    assert "cut down from 34 nodes" in minignn("explain karate --model sgc --out walk.html").out


def test_ista_and_lista_take_only_what_they_can_use(minignn):
    assert "layer 3 > soft_threshold" in minignn("explain --model lista --layers 3").out
    assert "small LASSO" in minignn("explain --model ista --hidden 3", status=2).err
