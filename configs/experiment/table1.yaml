title: What each architecture can represent
module: hierarchy.table1_capabilities

statement: >
  CNPs represent means over the context, ANPs reweighted means, pure ConvCNPs stationary smoothers,
  and ConvCNPs and TNPs polynomials in the kernel matrix, up to the GP posterior mean. A latent
  variable adds joint samples, and a deep latent TNP, which needs k ≥ n, approximates the whole GP
  posterior.
formula: \text{latent TNP} \approx \text{GP posterior} \quad \text{for some } k \ge n
conditions: >
  Latent models have a Gaussian latent and a linear decoder, as in the paper's theorems. The entry k
  ≥ n is a requirement, as in Theorem 25(a), and is not enough by itself: with n = k = 2 and an RBF
  kernel with ℓ = 0.1 on [0, 1], every covariance of rank 2 loses 48% of the posterior variance. By
  Theorem 25(b), k must also follow the targets, until the posterior's spectral tail is below ε. The
  paper names a class for each architecture; which of our seven maps lie in it is our reading.
evidence: [construction, training]
follows_from: theorem15
reading: >
  Two rows give the depth as $\Theta(\sqrt{\kappa} \log(1/\varepsilon))$. The table lists
  capabilities, so we read each row as saying that a network of that depth can represent the map,
  which is true. If the Θ also says that no smaller depth will do, those two cells repeat Corollary
  16 and fail with it.
untested:
  - >
    That the depth √κ log(1/ε) is necessary as well as sufficient. We read the column as a depth
    that suffices. The lower bound is Corollary 16, which fails outside the polynomial class.
  - >
    That a class holds nothing beyond its entry. Only the two floors of a symmetry are checked here,
    and the table of evidence names the statements behind the other cells.
  - >
    That one latent TNP gives the GP's mean and covariance together. The mean is constructed, and
    the checks on k give the latent encoder the exact posterior.
method: >
  Eight architectures of about 7,000 parameters are trained on each of seven maps, on the same
  examples, and scored on held-out ones. Beside them stand hand-set weights for the simplest
  architecture that has each map, and the floors that equivariance and a diagonal covariance force.
  The controls show that poor training is not what keeps a model above a floor: the ConvCNPs learn a
  stationary smoother, attention learns the non-stationary one, and a diagonal covariance comes near
  its floor. The table is also written as LaTeX.
decisive:
  "constructed {architecture}: {map}": >
    Each map was built with hand-set weights in the simplest architecture that has it. The largest
    error ({architecture}, {map}) is {measured}.
limits: >
  A trained error mixes what cannot be represented with what was not learnt, and a map outside a
  class may still be approximated well on small contexts. Trained networks have 3 layers and 12
  channels (the CNN 16); the GP constructions have hundreds of layers. Latent models have a
  deterministic path and k = m = 8. Contexts lie in [−2, 2] and include both ends.

fixed:
  kernel: >
    Each cell is held against an exact construction, and attention gives a kernel exactly only for
    RBF. To compare the architectures on another kernel, use `npbench sweep train`.
  dim_x: >
    The ConvCNPs' rows rest on Theorem 22, whose proof is for a line. To compare the
    architectures on more inputs, use `npbench sweep train`.

params:
  n:
    help: Context points; on a grid, a subset of its 17 nodes.
    default: 8
  lengthscale:
    help: The RBF lengthscale of the smoothers and the GP.
    default: 0.5
  noise:
    help: The GP's noise variance.
    default: 0.01
  seeds:
    help: Trained models in each cell.
    default: 3
    quick: 1
  steps:
    help: Training steps for each model.
    default: 3000
    quick: 150
