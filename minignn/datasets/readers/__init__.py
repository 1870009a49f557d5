"""Read a user's graph. A file goes one way: layout.py, then table.py, then graph.py."""
