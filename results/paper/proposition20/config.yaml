experiment: proposition20
profile: paper
seed: 0
n: 4
separations: [0.25, 0.5, 1.0, 2.0]
instances: 8
starts: 6
