experiment: few-shot
profile: paper
seed: 0
rivals: [anp, convcnp, tnp, squaring-np]
seconds: 60.0
seeds: 3
tasks: 2048
