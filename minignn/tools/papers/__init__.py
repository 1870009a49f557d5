"""The demo, and the papers' tables and figures."""
