"""Numbers about graphs and embeddings. Nothing here draws."""
