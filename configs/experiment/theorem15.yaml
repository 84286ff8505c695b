title: The depth that a TNP needs to apply K⁻¹
module: tnp.theorem15_depth_lower_bound
evidence: [construction, training]

statement: >
  For every κ > 1 there is a family of contexts with condition number κ on which any TNP, however
  it attends, needs at least (√κ/4) log(c/ε) layers to give K⁻¹y within ε. The constant c is
  universal.
formula: L \ge \frac{\sqrt{\kappa}}{4} \log \frac{c}{\varepsilon}
conditions: >
  Attention may depend on the representations. As in Section 3 of the paper, the encoder and the
  decoder are arbitrary maps and the width d is free. As in Lemma 45, the contexts of a family have
  one size n. The floor is measured on the Hadamard family: the 4 × 4 softmax matrices with Hadamard
  eigenvectors and the eigenvalues (1, μ, 1/κ, 1/κ), for μ in [1/κ, 1).
untested:
  - >
    Whether some such bound holds when the width or the decoder is limited. The theorem limits
    neither, and outside the polynomial class we prove no lower bound.
credit: >
  The best polynomial approximation of 1/x on an interval is classical, and goes back to Chebyshev;
  the paper cites Trefethen (2019) for this theory. Squaring is Newton–Schulz iteration in product
  form. Giannou et al. (2024, arXiv:2403.03183) build a Newton step for a matrix inverse from linear
  attention, and Gatmiry et al. (2024, arXiv:2410.21698) found the same split between log κ and √κ
  for linear attention. Kang, Lee and Cheng (2026, arXiv:2605.26713) construct transformers that
  approach a GP's predictive mean and variance by gradient descent, and bound the error of the
  predictive distribution in terms of the depth.
error: The depth bound does not bind every TNP
fault: >
  No family of contexts forces the depth to grow, because one layer can hand the whole context to a
  decoder on which the theorem sets no limit.
counter_statement: >
  For every kernel and every $n$ there is a TNP with one layer, one head and the width $n(d_x + 1)$
  whose output is exactly $K^{-1} y$ on every context of $n$ points with an invertible $K$. It has
  $\varepsilon = 0$ at $L = 1$, whatever the family and its $\kappa$.
counter_proof: >
  Encode point $i$ as $h_i = e_i \otimes (x_i, y_i)$, where $e_i$ is the one-hot index of
  Proposition 30. Take the keys to be 0 and $W_v = I$. Equation 7 then gives every pair the weight
  $1/n$, and by Equation 8 every token becomes the mean $m = \frac{1}{n} \sum_j h_j$.

  Cross-attention averages tokens that are all equal, so it hands $m$ to the decoder. Block $i$ of
  $n m$ is $(x_i, y_i)$. The decoder therefore has the whole context, forms $K$ and solves
  $K z = y$. It is continuous wherever $K$ is invertible.
witness: >
  At κ = 100 that network is within 10⁻¹⁰ of K⁻¹y on the Hadamard family and on RBF Gram matrices,
  where the printed bound with c = 1 asks for more than 50 layers. It is linear in y, so Lemma 37's
  L₂ is 0. The index is not essential: for scalar inputs the powers of x + iy serve without it.

  A second witness leaves the work to attention, and has a linear encoder and decoder. With
  $R = I - K$, the inverse is $(I + R)(I + R^2)(I + R^4) \cdots$, and two softmax heads with the
  scores $\pm \eta (R_i - e_i)^\top e_j$ square $R$ in one layer, up to $O(\eta^2)$. After $m$
  factors the error is at most $\kappa (1 - 1/\kappa)^{2^m}$, so a depth of
  $\log_2 (\kappa \ln(\kappa/\varepsilon)) + O(1)$ suffices. At κ = 100, 12 such layers are within 2
  × 10⁻⁷ of K⁻¹, where the printed bound asks for more than 36.
correction: >
  The √κ law holds, with ½ in place of ¼, and is tight, in the polynomial class: the TNPs in which
  every layer attends with K, and all other maps are linear and depend on neither x nor K. Their
  Jacobian in the labels is one fixed polynomial in K, of degree at most L at any width. Their least
  error at depth L is exactly (κ − 1)ρ^L/2, with ρ = (√κ − 1)/(√κ + 1). This is for one
  network that serves the whole family.

  By the Cayley–Hamilton theorem, weights that are made for a single n × n matrix invert it in at
  most n − 1 layers, whatever its κ. Nor is it enough that a network applies K once a layer:
  conjugate gradients does that, and solves the Hadamard family in three steps.
corrected_formula: \min \max_K \left\| \frac{\partial F}{\partial y} - K^{-1} \right\|_2 = \frac{\kappa - 1}{2} \rho^L
correction_proof: >
  A layer of the class is $H \leftarrow H + K H W$, and the other maps act on the channels alone. So
  by induction the output is $p(K) y$, for one polynomial $p$ of degree at most $L$.

  The matrices of the Hadamard family are softmax matrices with the eigenvalues
  $(1, \mu, 1/\kappa, 1/\kappa)$, for $1/\kappa \le \mu < 1$. On them $p(K)$ is at least
  $|p(\mu) - 1/\mu|$ from $K^{-1}$. By the corrected Theorem 47, the supremum of that over $\mu$ is
  at least $(\kappa - 1) \rho^L / 2$.

  The best $p$ attains that value, and its error changes sign $L + 1$ times. So
  $1 - \lambda p(\lambda)$ is a product of $L + 1$ real factors $1 - s_\ell \lambda$. The two
  channels of Proposition 14 apply $p(K)$ with those steps, in $L$ layers, because the last step
  leaves the second channel as it is.
coq_refutation: [one_layer_suffices, one_layer_gives_gp_mean]
coq_correction: [jacobian_is_polynomial, error_floor, error_floor_attained, depth_floor]
proof_gap: >
  Steps 2 and 4 treat the coefficients C_i(X) as constant along the family, but X moves with t
  (Corollary 42, Lemma 46). Even one layer with a linear decoder is exact on the contexts x = ±√μ
  with k = (1 + xx′)/2, if the encoder reads x: there K⁻¹ = (1 + 1/μ)I − K/μ. Two smaller gaps
  concern the use of true lemmas. Step 1 takes the bound 2ε + L₂/2 of Lemma 37 to be O(ε), but the
  best possible bound is √(2εL₂). Step 3 needs softmax matrices of condition number κ, but those of
  Lemma 45 have an entry ≤ 0 for n ≥ 3, and that condition number only at t = 0. The polynomial
  class closes the first two gaps, and the Hadamard family the last.
method: >
  The networks of one layer are Flax TNPs, and their outputs are compared with NumPy's inverse, on
  the Hadamard family and on RBF Gram matrices of 4 and 16 points. For the others, the error is the
  largest distance of the Jacobian, by autodiff through the Flax TNP, from K⁻¹. The optimal,
  Chebyshev and Neumann weights are constructed; `trained` learns a step and a momentum for each
  layer from a random start, and must end within 1.2 times the floor as well as above it. It takes
  damped Gauss–Newton steps on a high norm of the Jacobian's errors, computed on K's eigenvalues.
  The controls leave the polynomial class, once by squaring and once by an encoder that sees x.
  Beside them, the practical TNPs of the study `learnt-depth` are scored on fresh GP tasks, and
  compared with the best polynomial, conjugate gradients and a kernel smoother tuned on other tasks. The one of a
  single layer is an ANP, as no context point attends to another. Their checks and controls are in
  that study.
decisive:
  "κ = {kappa}: printed least depth at the error of one layer": >
    At κ = {kappa}, a TNP with hand-set weights computes K⁻¹y in 1 layer. For an error as small as
    its own, the theorem demands a depth of {measured}.
limits: >
  Both witnesses are hand-set, and say nothing of what training finds. The first settles the theorem
  as printed, but its decoder does the GP's whole work. Squaring settles less: it has two heads
  where Equation 7 has one, gives each token its index, needs a doubly stochastic K and so fails on
  an ordinary RBF Gram matrix, and is measured on 4 × 4 matrices. It needs float64, which carries it
  up to κ ≈ 10⁴; in float32 it reaches only about 0.03, even with the best η. Training that stays
  above the floor agrees with a lower bound and never proves one, and `learnt-depth` says how far the
  practical TNPs have converged. Depths whose floor float64 cannot resolve to six digits are tabulated but
  not checked.

params:
  kappa:
    help: The condition number of K.
    default: [100]
  depths:
    help: The depths of the constructed networks.
    default: [1, 4, 8, 10, 12, 16, 20, 24, 32, 40, 48, 56, 64, 96]
    quick: [1, 4, 8, 10, 16, 20, 32, 40, 64]
  constant:
    help: The constant c of the printed bound.
    default: 1
  members:
    help: How many values of μ stand for the family.
    default: 512
    quick: 128
  squaring_depth:
    help: The squaring network is measured at every depth up to this one.
    default: 20
  trained_depths:
    help: The depths at which the polynomial class is trained.
    default: [4, 8, 16, 32, 64]
    quick: [4, 8, 16]
  seeds:
    help: How many times each network is trained.
    default: 3
    quick: 1
  steps:
    help: The most Gauss–Newton steps for a network of the polynomial class.
    default: 500
  practical_depths:
    help: The depths of the practical TNPs.
    default: [1, 2, 4, 6]
    quick: [1, 2]
  practical_steps:
    help: >
      Training steps for the practical TNPs. By default those that come with npbench are used, at
      κ = 10, 30, 100, 300 and 1000, and any other κ has none. For another kernel, n or dim_x, over
      16 layers or over three seeds, new ones get 800 steps.
    default: null
  n:
    help: Context points in a task of the practical TNPs. By default, those that come with npbench have 32, and new ones 16.
    default: null
  kernel:
    help: The kernel of the practical TNPs' tasks, built in or FILE.py:NAME.
    default: rbf
  dim_x:
    help: The coordinates of an input in those tasks. By default, 4 for those that come with npbench, and 1 for new ones.
    default: null
