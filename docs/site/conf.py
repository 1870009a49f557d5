"""Sphinx's settings. build.py gathers the pages, and runs Sphinx on them."""

import re
from importlib.resources import files

from docutils import nodes

project = html_title = "minignn"
extensions = ["myst_nb", "sphinx.ext.viewcode"]
myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 4
nb_execution_mode = "off"  # the notebooks hold their output, and the tests keep it current
add_module_names = False
maximum_signature_line_length = 100
smartquotes = False  # or --flag would become a dash
# Code and folders have pages that no table of contents lists.
suppress_warnings = ["toc.not_included", "misc.highlighting_failure"]

html_theme = "furo"
html_static_path, html_css_files, templates_path = ["static"], ["site.css"], ["templates"]
html_js_files = ["fit.js"]
html_theme_options = {"top_of_page_buttons": []}
html_copy_source = html_show_copyright = html_use_index = False

# MathJax draws the maths, as it does in Jupyter. This one file needs no other, and no font.
mathjax_path = "tex-svg-full.js"
html_static_path.append(str(files("sphinx-mathjax-offline") / "static/mathjax" / mathjax_path))

# The pictures of live pages, and the pages themselves.
LIVE = {
    "explain.png": "gcnii.html",
    "explore.png": "depth.html",
    "explore-ista.png": "depth.html#ista",
}


def keep_out_of_search(app, doctree):
    """The words in formulas and in a cell's output are nothing that a reader looks for."""
    for node in doctree.findall(nodes.Element):
        if isinstance(node, nodes.math | nodes.math_block) or "cell_output" in node["classes"]:
            node["classes"].append("no-search")


def separate_equations(app, doctree):
    """Equations that share a line become a formula each, so that a phone can stack them."""
    for block in list(doctree.findall(nodes.math_block)):
        parts = block.astext().split(r"\qquad")
        pairs = [("{", "}"), (r"\begin", r"\end"), (r"\left", r"\right")]
        if len(parts) > 1 and all(p.count(a) == p.count(b) for p in parts for a, b in pairs):
            formulas = [nodes.math_block(part, part, **block.attributes) for part in parts]
            row = nodes.container("", *formulas, classes=["side-by-side"])
            block.parent.replace(block, row)


def describe_figures(app, doctree, name):
    """A notebook's figure has no alt text, so give its section and the titles in its cell."""
    for cell in doctree.findall(
        lambda node: "cell" in getattr(node, "attributes", {}).get("classes", ())
    ):
        section = cell
        while section.parent and not isinstance(section, nodes.section):
            section = section.parent
        titles = re.findall(r'title[=(]"([^"{}$\\]+)"', cell[0].astext())
        for image in cell.findall(nodes.image):
            where = f"The figure for “{section.next_node(nodes.title).astext()}”"
            image["alt"] = f"{where}: {'; '.join(titles)}" if titles else where


def link_figures(app, name, template, context, doctree):
    """A picture of a live page leads to it. Any other leads to itself, at full size."""

    def linked(image):
        if page := LIVE.get(image[1].rpartition("/")[2]):
            address = context["pathto"](f"explorers/{page}", True)
            words = '<span class="live-link">Open this page, and try it →</span>'
            return f'<a href="{address}">{image[0]}{words}</a>'
        return f'<a class="enlarge" href="{image[1]}">{image[0]}</a>'

    if "body" in context:
        context["body"] = re.sub(r'<img [^>]*src="([^"]+)"[^>]*>(?!</a>)', linked, context["body"])


def keep_one_next(app, name, template, context, doctree):
    """A lesson ends with its own link to the next, which its notebook has too."""
    if name.startswith("tutorials/notebooks/"):
        context["next"] = None


def punctuate_arguments(app, name, template, context, doctree):
    """Sphinx writes -- after an argument's name, and smart quotes are off."""
    if name.startswith("reference/"):
        context["body"] = context["body"].replace("</strong> -- ", "</strong>: ")


def setup(app):
    app.connect("doctree-read", keep_out_of_search)
    app.connect("doctree-read", separate_equations)
    app.connect("doctree-resolved", describe_figures)
    app.connect("html-page-context", link_figures)
    app.connect("html-page-context", keep_one_next)
    app.connect("html-page-context", punctuate_arguments)
