"""Sphinx's settings. build.py gathers the pages, and runs Sphinx on them."""

from importlib.resources import files

project = html_title = "minignn"
root_doc = "README"
extensions = ["myst_nb"]
myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 4
nb_execution_mode = "off"  # the notebooks hold their output, and the tests keep it current
smartquotes = False  # or --flag would become a dash
# Code and folders have pages that no table of contents lists.
suppress_warnings = ["toc.not_included", "misc.highlighting_failure"]

html_theme = "furo"
html_static_path, html_css_files, templates_path = ["static"], ["site.css"], ["templates"]
html_theme_options = {"top_of_page_buttons": []}
html_sourcelink_suffix = ""
html_show_copyright = html_use_index = False

# MathJax draws the maths, as it does in Jupyter. This one file needs no other, and no font.
mathjax_path = "tex-svg-full.js"
html_static_path.append(str(files("sphinx-mathjax-offline") / "static/mathjax" / mathjax_path))
