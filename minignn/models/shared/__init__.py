"""Parts that several models share, and the checks of a model's settings."""
