experiment: image-completion
profile: paper
seed: 0
rivals: [cnp, convcnp, tnp, squaring-np]
seconds: 60.0
seeds: 3
tasks: 2048
