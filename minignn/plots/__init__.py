"""Numbers to Matplotlib axes. Nothing here computes."""
