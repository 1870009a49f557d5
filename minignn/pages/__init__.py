"""Self-contained web pages: `explain`, `explore` and the diagnosis report.

Python computes every number, and the page only displays it. rendering.py fills a template from
templates/, and copies the style sheet and the scripts from static/ into it.
"""
