experiment: spatial-field
profile: paper
seed: 0
rivals: [cnp, anp, tnp, squaring-np]
seconds: 60.0
seeds: 3
tasks: 2048
