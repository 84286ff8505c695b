# Long-lived worker processes on this machine, each pinned to a core.
# Change a value on the command line: launcher.restart_above_gb=2
jobs: null # How many workers. null: one for each core, as far as the memory allows 2 GB each.
restart_above_gb: 1.0 # A worker that still holds more memory after a run makes way for a new one.
