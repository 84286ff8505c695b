title: The solver that a trained TNP runs
module: studies.learnt_algorithm
evidence: [training]

statement: >
  A trained TNP runs the solver of the paper's construction: layer by layer, its estimate of the GP mean makes the
  errors of Chebyshev's iteration.
formula: \cos(\hat\mu_\ell - \mu, \; k^\top z_\ell - \mu) \ge 0.9
hypotheses:
  Chebyshev: Its cosine with Chebyshev's iteration is at least 0.9, and the degree grows by one with each layer.
  Squaring: The cosine is as high, and the degree doubles.
  Another method: >
    Richardson's iteration, conjugate gradients, the same on fixed features, a low rank or a few neighbours reaches 0.9.
  None: No candidate does.
conditions: >
  The networks and tasks are those of `learnt-depth`. With the default settings their weights come with npbench, and
  only the imitators are trained.
credit: >
  Fu et al. (2023, arXiv:2310.17086) compare a transformer with solvers by the similarity of their
  errors. Yan et al. (arXiv:2605.08475) find preconditioned Richardson iteration on GP tasks.
method: >
  Each layer's errors on fresh tasks are compared, by their cosine, with those of seven families of methods. Half of the
  tasks choose the steps, the rank or the neighbours, and the other half give the cosine. Errors that another seed
  does not repeat are left by the training, so a cosine is divided by the root of that between two seeds. The second
  reading is each layer's Jacobian in the labels, in K's eigenbasis: how much of its error is a function of the
  eigenvalue, or of its share of the largest, and what degree a polynomial needs to come within 2% of that.
  First both readings are tried blind on TNPs that were trained to imitate eight solvers. Each one's own family has to
  lead all others. The imitators of Chebyshev's iteration and of squaring have to reach a cosine of 0.9, and their last
  layer's degree has to be read to within a quarter.
decisive:
  "κ = {kappa}: cosine with Chebyshev's iteration": >
    At κ = {kappa}, the errors of a trained TNP, layer by layer, were compared with those of
    Chebyshev's iteration. Their cosine is {measured}.
limits: >
  The probe reads estimates, and not how the tokens arrive at them. Methods that struggle on the same tasks have a
  positive cosine without sharing an algorithm, and one outside the seven families escapes it. The Jacobian is taken at
  the context's own inputs, where no target lay in training.
fixed:
  kernel: The study's tasks are those of learnt-depth.
  dim_x: The study's tasks are those of learnt-depth, and have four inputs.

params:
  kappa:
    help: The condition numbers of the tasks.
    default: [1000]
  depth:
    help: How many layers are read.
    default: 4
  solvers:
    help: Those that TNPs are trained to imitate.
    default: [richardson, scaled_richardson, chebyshev, squaring, conjugate_gradients, preconditioned, low_rank, neighbours]
    quick: [chebyshev]
  seeds:
    help: How many seeds of each network are probed.
    default: 3
    quick: 2
  steps:
    help: The same as in learnt-depth. Networks of others than the default have to be trained first.
    default: 16000
  imitation_steps:
    help: The training steps of an imitator.
    default: 6000
    quick: 150
  tasks:
    help: The tasks at each κ, of which half choose a method's size and half test it.
    default: 1024
    quick: 64
