"""Turn a template and its numbers into one LaTeX file, for pdfLaTeX and its standard packages."""

import re
import unicodedata
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from minignn import __version__

LONGEST_WORD = 30  # a longer one may be broken at the end of a line

_GREEK = {c: unicodedata.name(c).split()[-1] for c in "αβγδζηθικμνξπρστυφχψωΓΔΘΞΠΦΨΩ"}
_SYMBOLS = {c: rf"\{name.lower() if c.islower() else name.title()} " for c, name in _GREEK.items()}
_SYMBOLS |= {
    "ε": r"\varepsilon ", "λ": r"\lambda ", "Λ": r"\Lambda ", "ο": "o", "ς": r"\varsigma ",
    "←": r"\leftarrow ", "→": r"\rightarrow ", "⊙": r"\odot ", "·": r"\cdot ", "×": r"\times ",
    "≤": r"\le ", "≥": r"\ge ", "≠": r"\ne ", "≈": r"\approx ", "∈": r"\in ", "−": "-",
    "Σ": r"{\textstyle\sum}", "∂": r"\partial ", "∇": r"\nabla ", "√": r"\surd ", "∞": r"\infty ",
    "‖": r"\|", "⟨": r"\langle ", "⟩": r"\rangle ", "…": r"\dots ", "½": r"\tfrac12 ",
    "ᵀ": r"{}^\top ", "²": "{}^2", "³": "{}^3", "₁": "{}_1", "₂": "{}_2", "′": "{}'",
}  # fmt: skip
_LETTERS = {
    "ß": r"\ss{}", "æ": r"\ae{}", "Æ": r"\AE{}", "œ": r"\oe{}", "Œ": r"\OE{}", "ø": r"\o{}",
    "Ø": r"\O{}", "ł": r"\l{}", "Ł": r"\L{}", "ı": r"\i{}", "–": r"\textendash{}", "’": "'",
}  # fmt: skip
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0323\u0327",
        "`'^~=u.\"rHvdc",
        strict=True,
    )
)
_SPELT_OUT = {"alpha": "α", "beta": "β", "theta": "θ", "lam": "λ", "eps": "ε"}
_NAME = re.compile(rf"(d?)([A-Za-z]|[A-Z]{{2}}|{'|'.join(_SPELT_OUT)})(\d*)")  # H, dPH, W1, dbeta
_OPERATORS = set("=+-−*/<>←→⊙·×≤≥≠≈∈")
_CHARACTER = re.compile(r".[\u0300-\u036f]*", re.DOTALL)  # with its accents
_TOKEN = re.compile(
    r"`.*?`"  # code
    r"|[_^](?:\([^()]*\)|-?\d+/\d|-?[A-Za-z0-9_]+)"  # a subscript or a power
    r"|[A-Za-z]{2,}[A-Za-z0-9]*(?:[-'][a-z]+)*|[A-Za-z]\d+"  # a word, or a name such as W1
    r"|\.\.\.| +|.[\u0300-\u036f]*",
    re.DOTALL,
)


class Latex(str):
    """A string that is LaTeX already. A template escapes any other."""


def render_latex(template: str, **values: Any) -> str:
    """The text of a LaTeX file. In a template, << x >> is a value and <% ... %> a statement."""
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent / "tex"),
        variable_start_string="<<",
        variable_end_string=">>",
        block_start_string="<%",
        block_end_string="%>",
        comment_start_string="<#",
        comment_end_string="#>",
        finalize=lambda value: value if isinstance(value, Latex) else escape(str(value)),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"code": code, "maths": maths, "prose": prose, "latex": Latex}
    return environment.get_template(template).render(version=__version__, **values)


def escape(text: str) -> Latex:
    """Any text, to be printed as it is. A character that pdfLaTeX lacks becomes, say, [U+4E2D]."""
    written, length = [], 0
    for character in _CHARACTER.findall(text):
        length = 0 if character.isspace() else length + 1
        written.append(r"\allowbreak{}" * (length > LONGEST_WORD) + _character(character))
    return Latex(re.sub("-(?=-)", "-{}", "".join(written)))  # two hyphens would make a dash


def _character(character: str) -> str:
    character = unicodedata.normalize("NFC", character)
    letter, *accents = list(unicodedata.normalize("NFD", character))
    if character.isspace():
        return " "
    if character in _SYMBOLS:
        return rf"\ensuremath{{{_SYMBOLS[character]}}}"
    if character in _LETTERS:
        return _LETTERS[character]
    if not ("!" <= letter <= "~") or not set(accents) <= _ACCENTS.keys():
        return "".join(f"{{[}}U+{ord(part):04X}]" for part in character)
    if letter in '\\{}$&#^_%~<>|"`':  # only the typewriter font has all of these
        letter = rf"\texttt{{\symbol{{{ord(letter)}}}}}"
    elif letter in "[*":  # after \\ these would be options
        letter = f"{{{letter}}}"
    for accent in accents:
        letter = rf"\{_ACCENTS[accent]}{{{letter}}}"
    return letter


def code(text: str) -> Latex:
    """A line of Python."""
    return Latex(rf"\texttt{{{escape(text)}}}")


def prose(text: str) -> Latex:
    """A sentence of a docstring, in which `code` and names such as S_i are set as such."""
    pieces = re.split(r"(`.*?`|\S*[_^ᵀ]\S*|\b(?:alpha|beta|theta|lam|eps|H0)\b|(?<= )-(?= ))", text)
    return Latex("".join((maths if i % 2 else escape)(piece) for i, piece in enumerate(pieces)))


def maths(text: str) -> Latex:
    """An equation as a docstring writes it, such as "dW = beta Sᵀ dZ", in mathematical type."""
    return Latex(f"${_formula(text)}$" if text.strip() else "")


def _formula(text: str) -> str:
    tokens = _TOKEN.findall(text.strip().replace(".T ", "ᵀ "))
    written = []
    for i, token in enumerate(tokens):
        if not token.isspace():
            written.append(_token(token))
        elif _OPERATORS & set(neighbours := tokens[i - 1 : i + 2]):
            written.append(" ")  # LaTeX spaces an operator itself
        else:
            written.append(r"\ \allowbreak " if any(map(_is_word, neighbours)) else r"\,")
    return "".join(written)


def _is_word(token: str) -> bool:
    return token[0].isalpha() and token.isascii() and not _NAME.fullmatch(token)


def _token(token: str) -> str:
    letter, *accents = list(unicodedata.normalize("NFD", token))
    if token in _SYMBOLS:
        return _SYMBOLS[token]
    if token == "...":
        return _SYMBOLS["…"]
    if len(token) > 1 and letter == "`":
        return rf"\text{{{code(token[1:-1])}}}"
    if len(token) > 1 and letter in "_^" and token.isascii():
        inner = token[1:].removeprefix("(").removesuffix(")").replace("_", " ")
        are_indices = re.fullmatch("[ijkl]+", inner)
        return f"{{}}{letter}{{{inner if are_indices else _formula(inner)}}}"
    if letter.isascii() and letter.isalpha() and accents in (["\u0302"], ["\u0303"]):
        return (r"\hat " if accents == ["\u0302"] else r"\tilde ") + letter
    if name := _NAME.fullmatch(token):
        d, stem, digits = name.groups()
        stem = _SYMBOLS[_SPELT_OUT[stem]] if stem in _SPELT_OUT else stem
        return d + stem + (f"_{{{digits}}}" if digits else "")
    return token if token in "0123456789=+-*/<>()[]|,.;:" else rf"\text{{{escape(token)}}}"
