experiment: bayesian-optimisation
profile: paper
seed: 0
rivals: [cnp, anp, convcnp, squaring-np]
seconds: 60.0
seeds: 3
tasks: 1024
