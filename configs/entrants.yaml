# The experiments that take --model. `npbench show NAME` prints `about`.
theorem6:
  function: cnp.entrants:theorem6
  varies: dim
  sizes: dims
  needs_summary: true
  about: >
    It is trained on the GP mean at each dimension, and searched for two label vectors with one
    summary.
theorem7:
  function: cnp.entrants:theorem7
  varies: dim
  sizes: dims
  about: >
    It is trained on the GP mean at each dimension, for the largest n, and drawn beside the floor of
    linear encoders and our CNP.
theorem12:
  function: anp.entrants:theorem12
  varies: dim
  sizes: dim
  needs_summary: true
  about: It is trained on the GP mean, and searched for two contexts with one summary at a target.
theorem15:
  function: tnp.entrants:theorem15
  varies: layers
  sizes: practical_depths
  about: >
    It is trained on GP tasks at each κ and depth, and drawn beside the best polynomial in K,
    conjugate gradients, a kernel smoother and our TNP.
theorem18:
  function: tnp.entrants:theorem18
  varies: dim
  sizes: dims
  about: >
    It is trained on the GP mean at each n and dimension, and drawn beside our CNP, ANP and TNP.
theorem25:
  function: latent.entrants:theorem25
  varies: latent_dim
  sizes: dims
  about: >
    It is trained on the GP's mean at each latent dimension, and on its covariance if it predicts
    one. It is drawn beside the spectral tail and our latent CNP.

learnt-depth:
  function: studies.entrants:LEARNT_DEPTH
  varies: layers
  sizes: depths
  dim_x: 4
  about: >
    It is trained by likelihood at each κ and depth, for as many steps as our TNP, and drawn beside that and the
    solvers.
context-growth:
  function: studies.entrants:CONTEXT_GROWTH
  about: It is trained as the TNP is, at each context size and for both kinds of growth.
irregularity:
  function: studies.entrants:IRREGULARITY
  about: It is trained as the TNP is, on each layout.
few-shot:
  function: studies.entrants:FEW_SHOT
  about: &contest It gets as many steps as the recommended model, and is scored beside the others.
image-completion:
  function: studies.entrants:IMAGE_COMPLETION
  dim_x: 2
  about: *contest
bayesian-optimisation:
  function: studies.entrants:BAYESIAN_OPTIMISATION
  about: *contest
spatial-field:
  function: studies.entrants:SPATIAL_FIELD
  dim_x: 2
  about: *contest
learnt-algorithm:
  refusal: >
    It reads an estimate after each layer, and a model does not offer those.
    learnt-depth takes one, on the same tasks.
noisy-bottleneck:
  refusal: >
    Its noise goes between an encoder and a decoder, and a model does not offer those apart.
    theorem7 takes one, and asks the same question without noise.
