# The models that come with npbench, as arguments of `npbench train`. Each has the seeds 0, 1 and 2.
- gnp tasks=bruinsma-eq steps=5000 learning_rate=0.003 training.buckets=1
- agnp tasks=bruinsma-eq steps=3000 learning_rate=0.003 training.buckets=1
- convgnp tasks=bruinsma-eq steps=1500 learning_rate=0.004 training.buckets=1
- convcnp tasks=bruinsma-eq steps=2000 learning_rate=0.004 training.buckets=1 training.optimiser=muon
- tnp tasks=tnp2022 steps=6000 learning_rate=0.003 training.buckets=2 training.optimiser=muon
- pt-tnp tasks=tnp2022 steps=6000 learning_rate=0.003 training.buckets=2
- te-tnp tasks=tnp2022 steps=48000 learning_rate=0.0025 training.buckets=4
- squaring-np tasks=tnp2022 steps=3000 learning_rate=0.003 training.buckets=3
- squaring-np tasks=bruinsma-eq steps=3000 learning_rate=0.003 training.buckets=3
- squaring-np tasks=bruinsma-matern steps=3000 learning_rate=0.003 training.buckets=3
- squaring-np tasks=bruinsma-weakly-periodic steps=3000 learning_rate=0.003 training.buckets=3
- squaring-np tasks=bruinsma-sawtooth steps=3000 learning_rate=0.003 training.buckets=3
- squaring-np tasks=bruinsma-mixture steps=3000 learning_rate=0.003 training.buckets=3
- >-
  bank-np tasks=series-prior tasks.seasons=2 model.seasonal=2 model.sharp=true steps=4000 learning_rate=0.004
  training.batch=4 training.objective=own tasks.held_out=64
- >-
  bank-np tasks=field-prior steps=1000 learning_rate=0.004
  training.batch=8 training.objective=marginal-likelihood tasks.held_out=64
