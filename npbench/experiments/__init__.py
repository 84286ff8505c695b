"""One module per experiment, grouped by the paper's chapters."""
