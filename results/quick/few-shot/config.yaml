experiment: few-shot
profile: quick
seed: 0
rivals: [anp]
seconds: 0.05
seeds: 2
tasks: 64
