title: The expressiveness hierarchy
module: hierarchy.theorem24_strict_inclusions

statement: >
  (a) CNPs lie strictly inside ANPs, ANPs inside TNPs of one layer, and each depth of TNP inside the
  next. (b) CNPs lie strictly inside pure ConvCNPs, and each depth of ConvCNP inside the next.
  (c) Neither ANPs nor ConvCNPs contain the other.
formula: \mathrm{CNP} \subsetneq \mathrm{ANP} \subsetneq \mathrm{TNP}^{(1)} \subsetneq \cdots, \qquad \mathrm{CNP} \subsetneq \mathrm{ConvCNP}^{(0)} \subsetneq \mathrm{ConvCNP}^{(1)} \subsetneq \cdots
conditions: >
  Layers are residual. A ConvCNP's readout ignores x_t, as in Proposition 19, and may smooth the
  grid with a kernel. An ANP whose keys read the labels needs room for them in the TNP's tokens.
evidence: [construction, search, training]
untested:
  - >
    Strictness in depth for TNPs outside the polynomial class, and for ConvCNPs whose filters may
    have any support. We know of no lower bound for either.
  - >
    Every d and L. One run takes one d and the first few depths, although the arguments from shifts
    and repetitions hold for all.
error: A ConvCNP cannot read absolute positions
fault: >
  The first inclusion of part (b) fails, because a CNP can read the inputs x themselves and a
  ConvCNP sees only their offsets.
counter_statement: >
  The mean $\frac{1}{n} \sum_i x_i$ of the context's inputs is the map of a CNP with $d = 1$. No
  ConvCNP that is translation equivariant has it. Nor has any pure ConvCNP with a continuous filter,
  even if its readout sees $x_t$.
counter_proof: >
  The CNP has the encoder $h(x, y) = x$, and its decoder returns the mean. A shift of the whole task
  changes that mean, and by Proposition 19 changes no ConvCNP's output.

  Equation 12 also lets the readout see $x_t$, so fix $x_t = 0$. A point $(x, 0)$ adds $w(-x)$ times
  one fixed vector to the channels there. If $w$ is 0 everywhere, the channels say nothing.
  Otherwise $w$ is positive on an interval, where it is constant or takes a whole range of values.
  In both cases there are $a \ne b$ and positive integers $p$ and $q$ with $q w(-a) = p w(-b)$. Then
  $q$ copies of $(a, 0)$ have the channels of $p$ copies of $(b, 0)$, but their means are $a$ and
  $b$.
witness: >
  A shift by 1 changes the mean of the inputs by 1, so every ConvCNP errs by at least 0.5 on one of
  the two tasks. For an even filter and a readout that sees x_t, mirroring a context point in the
  target changes that mean, and leaves the channels as they were.
correction: >
  CNPs and pure ConvCNPs are incomparable. The CNPs that ignore x, in the context and at the target,
  do lie strictly inside the pure ConvCNPs. The other relations hold, with strictness in depth shown
  for ConvCNPs whose filters have a fixed support, and for TNPs of the polynomial class, which only
  attend with K and are otherwise linear.
corrected_formula: \mathrm{CNP}_{h(y)} \subsetneq \mathrm{ConvCNP}^{(0)}, \qquad \mathrm{CNP} \not\subseteq \mathrm{ConvCNP}^{(0)}
correction_proof: >
  The paper's embedding with the filter w = 1 and the encoder h(y) proves the inclusion for those
  CNPs. The stationary smoother is a pure ConvCNP's map and no CNP's, and the mean of the inputs is
  a CNP's map and no pure ConvCNP's.
proof_gap: >
  Besides the embedding of part (b), which drops x, the proof of strictness in L fails: it rests on
  the product ∏(I + α_ℓK) of Proposition 14, which does not approach K⁻¹. The corrected Theorem 15
  gives strictness in the polynomial class, and Theorem 56 gives it for filters of a fixed support;
  beyond them it is open. The proof also separates the ANP from a deep TNP, not from one layer, for
  which we find a collision instead. For L = 0, part (c) sets exact against approximate smoothers,
  but an ANP gives the RBF smoother exactly. A kernel sum separates the two, since it changes when
  the context is repeated.
method: >
  Each inclusion copies a random model's weights into the next architecture. Each separation is a
  pair of tasks that the lower model cannot tell apart, with a map that differs on them and that
  hand-set weights of the upper model give; or a depth at which the construction beats Remez's
  bound for one layer fewer. Both sides are then trained on the separating map. The controls apply
  the shift and the repetition to a map that ignores them, and add no layer. Each model that loses
  a separation also has to learn a map that it represents.
decisive:
  "CNP ⊊ ConvCNP(0): error that a shift forces on a CNP's map": >
    A CNP can return the mean of the context's inputs. A shift changes that mean and no ConvCNP's
    prediction, so every ConvCNP misses it by at least {measured}.
  "CNP ⊊ ConvCNP(0): error that a reflection forces on a CNP's map": >
    Mirroring a context point in the target changes the mean of the inputs, which a CNP can return.
    A pure ConvCNP with an even filter misses it by at least {measured}.
limits: >
  A collision is found for one random encoder, and the reflection covers even filters; shifts and
  repetitions cover all weights. The trained models are those of Table 1, on contexts of 8 points,
  with layers switched off for a smaller depth, so a shallower one has fewer parameters. They
  illustrate each separation, which the pair of tasks establishes.

fixed:
  kernel: >
    Each strict inclusion needs one map that the larger class holds exactly. Attention gives a
    kernel exactly only for RBF.
  dim_x: >
    A map of one input already separates two classes for any number of inputs.

params:
  dim:
    help: The size d of the summaries of the random models.
    default: 4
  n:
    help: Points in a context, for the embeddings and the collision searches.
    default: 6
  depth:
    help: The most layers L.
    default: 3
    quick: 2
  kappa:
    help: The condition number at which one more layer is compared with the floor.
    default: 10
  instances:
    help: Random weights and contexts for each embedding.
    default: 50
    quick: 5
  seeds:
    help: Trained models on each side of a separation.
    default: 3
    quick: 1
  steps:
    help: Training steps for each model.
    default: 3000
    quick: 2000
