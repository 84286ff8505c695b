"""Many runs at once, on this machine or on Slurm: the machinery of `run all` and `sweep`."""
