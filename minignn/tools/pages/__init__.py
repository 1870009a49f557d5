"""What the web pages of `explain`, `explore` and `diagnose` share.

Python computes every number, and a page only displays it. rendering.py fills an application's
template, which extends base.html, and copies the style sheets and the scripts into it.
"""
