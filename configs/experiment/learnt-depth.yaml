title: The depth that a trained TNP needs
module: studies.learnt_depth
evidence: [training]

statement: >
  The √κ law of Theorem 15 binds standard TNPs that are trained: the layers that they need for a
  given error grow with κ as fast as those of the best polynomial in K.
formula: L_{\mathrm{TNP}} \propto \kappa^{p}, \quad p \ge 0.8 \, p_{\mathrm{polynomial}}
hypotheses:
  √κ: The TNP's exponent is at least 0.8 of the best polynomial's, in both yardsticks.
  A lower power: It is less, and a κ^b foretells the depth at an unseen κ better than the other laws.
  log κ: It is less, and a + b log κ foretells that depth best.
conditions: >
  A task has 32 uniform context points in [−2, 2]⁴, and an RBF kernel of lengthscale 2.5. The noise gives the
  median kernel matrix the condition number κ. The networks have tokens of 32 numbers.
credit: >
  Gatmiry et al. (2024, arXiv:2410.21698) prove depths of √κ and log κ for linear attention on linear regression.
  Kang, Lee and Cheng (2026, arXiv:2605.26713) bound the error of a constructed transformer's GP
  predictive distribution in terms of its depth.
method: >
  A ladder of three networks adds one freedom at a time: the polynomial class, which is told the kernel and, like the best polynomial,
  each matrix's largest eigenvalue; the same
  with softmax attention on its tokens, through linear maps; and a standard TNP, with MLPs and norms. Each is
  trained at every κ from every seed, on its distance from the GP mean. Its layers share their weights and each
  has a read-out, so one training gives every depth: 20 for the first rung, and 16 for the others. The first rung's
  read-outs are then solved by least squares, on tasks of their own. On fresh tasks,
  the depth for a given error is interpolated between two layers, and a line through its logarithm against log κ
  gives the exponent. Three laws with two parameters are fitted to all κ but one, and scored on that one. A law is
  chosen only if it leads both rivals by the whole 95% interval.
  Nothing is decided unless these controls pass. The best polynomial's exponent is at least 0.4, and at the largest κ
  neither 12 eigenvectors nor 6 neighbours reach the error. The first rung needs at most 1.15 times the best
  polynomial's layers. For each rung and yardstick, twice the steps move the exponent by less than the width of its
  interval, and the errors on either side of the needed depth by at most a tenth.
decisive:
  "error in GP deviations: exponent of κ in a trained TNP's depth": >
    The layers that a trained TNP needs for a given error were fitted with a power of κ. The exponent is
    {measured}.
limits: >
  There is one kernel, one size of context and one law of the inputs, which a network may learn by heart. Theorem 15
  is about a network that serves every matrix. The answer is for these errors: far smaller ones are set by the
  training and the width, and more layers do not reach them. The networks estimate the mean alone.
fixed:
  kernel: The study's tasks are fixed, so that a polynomial needs about √κ layers for them.
  dim_x: The study's tasks are fixed, and have four inputs.

params:
  kappa:
    help: The condition numbers of the tasks.
    default: [10, 30, 100, 300, 1000]
    quick: [10, 30, 100]
  error:
    help: The RMS distance from the GP mean to reach, in units of the GP's deviation without noise.
    default: 0.3
    quick: 1.3
  relative_error:
    help: The same in the second yardstick, over the RMS of the GP mean.
    default: 0.1
    quick: 0.5
  depths:
    help: The depths at which a model of your own is trained. At the largest, TNPs are also trained with untied weights.
    default: [1, 2, 4]
    quick: [1, 2]
  seeds:
    help: How many times each network is trained.
    default: 3
    quick: 2
  steps:
    help: The steps of the shorter trainings, on 8 tasks each. The results are those of twice as many. The lower rungs get half.
    default: 16000
    quick: 80
  tasks:
    help: The test tasks at each κ.
    default: 2048
    quick: 64
