"""The applications. They use the library, and nothing in the library imports them.

    cli/         the `minignn` command: arguments and printing
    explain/     one pass, step by step; its handouts and worksheets
    explore/     a page on what depth does
    diagnosis/   why a model fails: the retrainings, and their report
    papers/      the demo, and the papers' tables
    pages/       what the three web pages share

An application's web page is in its own folder page/, with its styles and scripts.
"""
