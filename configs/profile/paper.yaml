# Numbers to cite: every parameter at its `default`.
name: paper
dpi: 160
