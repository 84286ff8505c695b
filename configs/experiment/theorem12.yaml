title: No ANP gives the GP mean
module: anp.theorem12_coupling

statement: >
  For a generic kernel, no ANP gives the GP posterior mean: the GP's weight on a point depends on
  the other points, while attention scores each point on its own.
formula: \mu(x_t \mid C) = k(x_t, X_C)\, \mathbf{K}^{-1} y_C \notin \mathcal{F}_{\mathrm{ANP}}^{(d)}
conditions: The dimension d is fixed and the context size is not bounded. By default an RBF kernel, without noise.
method: >
  For random and trained ANPs, the search finds two contexts of d + 2 points with one summary at x_t
  = 0 and different GP means there. Separately, the weight ratios from the three pairs of any three
  points multiply to one under attention, and not under the GP. That is measured on the trained ANP
  of the figure, or if its weights underflow, on another, which may be a random one. The control is a
  GP whose noise drowns the coupling. The proof's two-point example is held against an ANP with d = 4.
decisive:
  "{weights} ANP: least error that a collision forces": >
    A search found contexts that a {weights} ANP encodes alike at one target, where their GP means
    differ. Whatever the decoder, it misses the GP mean on one of each pair by at least {measured}.
limits: >
  Each pair defeats one ANP. The ratios defeat every ANP whose decoder returns the weighted mean of
  the labels, up to a factor, and no other.
evidence: [search, construction, training]
untested:
  - >
    That it holds for every ANP: each search defeats one. The proof in the errata covers them all,
    for analytic kernels.
proof_gap: >
  The two-point argument binds only a decoder that returns the weighted mean, and an ANP with d = 4
  gives the GP mean of any two points.
own_proof: >
  We prove it for every kernel that is analytic and strictly positive definite on a connected open
  domain, as the RBF kernel is, without noise. For other kernels the evidence is the search.

  Suppose that an ANP with continuous keys and values gives the GP mean, and fix a target $x_t$.

  At that target the ANP sees a context only through
  $S = \sum_i e^{s(x_t, x_i, y_i)} (v(x_i, y_i), 1)$, which has $d + 1$ entries. Fix $d + 2$
  distinct inputs, none of them $x_t$. On the unit sphere of their labels $S$ is continuous, so the
  Borsuk–Ulam theorem gives a $y \ne 0$ with $S(y) = S(-y)$. The ANP answers both alike, but the GP
  mean $\mu_y$ is odd in $y$. So $\mu_y(x_t) = 0$.

  Add a point $(u, 0)$ at a new input to both contexts. Their sums $S$ are still equal and their
  labels still opposite, so the new GP mean at $x_t$ is 0 too. With $c$ for the posterior covariance
  given the first $d + 2$ points, that mean is $\mu_y(x_t) - c(x_t, u) \mu_y(u) / c(u, u)$. Hence
  $c(x_t, u) \mu_y(u) = 0$.

  As the kernel is strictly positive definite, $c(x_t, x_t) > 0$, and so $c(x_t, u) > 0$ for $u$
  near $x_t$. There $\mu_y$ vanishes, and since it is analytic it vanishes everywhere. But $\mu_y$
  passes through the labels, so $y = 0$, which is a contradiction.

params:
  kernel:
    help: The GP's kernel, built in or FILE.py:NAME.
    default: rbf
  dim_x:
    help: The coordinates of an input. Curves are then drawn along the diagonal.
    default: 1
  dim:
    help: The summary's dimension d. Contexts have d + 2 points.
    default: 2
  lengthscale:
    help: The searched GP's lengthscale, in units of the spacing of the inputs.
    default: 0.7
  instances:
    help: How many triples of inputs give pair ratios.
    default: 100
    quick: 20
  seeds:
    help: How many models to train for each setting.
    default: 3
    quick: 1
  steps:
    help: The Adam steps of each training run, on batches of 32 contexts.
    default: 4000
    quick: 600
