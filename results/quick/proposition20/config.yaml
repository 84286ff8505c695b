experiment: proposition20
profile: quick
seed: 0
n: 4
separations: [0.5, 1.0, 2.0]
instances: 3
starts: 3
