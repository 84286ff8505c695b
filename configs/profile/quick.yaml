# The same checks in seconds: a parameter's `quick` value replaces its `default`.
name: quick
dpi: 110
