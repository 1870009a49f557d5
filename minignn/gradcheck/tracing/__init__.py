"""Watching a function run, from outside: its calls, its lines, and the arrays in them."""
