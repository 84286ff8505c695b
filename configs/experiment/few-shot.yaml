title: Whether a CNP suffices on a parametric family
module: studies.few_shot
evidence: [training]

statement: >
  For few-shot regression on a parametric family a CNP is enough, and attention gains nothing
  (Section 10).
formula: \ell_{\mathrm{CNP}} \ge \max(\ell_{\mathrm{ANP}}, \ell_{\mathrm{TNP}}) - 0.05
hypotheses:
  Enough: The CNP's log-likelihood is within 0.05 nats of the better of the ANP's and the TNP's, and near the ceiling.
  Linear families only: >
    It is further behind where a parameter enters nonlinearly, although it nears the ceiling where none does.
conditions: >
  A task is a sin ωx + b cos ωx at 8 points of [−2, 2], with noise of deviation 0.1. The amplitudes are
  standard normal, and ω is uniform on [1, 3].
method: >
  Five small models are trained by likelihood for the same steps, and again for half as many. `squaring-np` gets a quarter.
  They are scored on fresh tasks, beside the ceiling that quadrature over ω gives. The control fixes ω. A
  mean then holds the sufficient statistics, and the same training has to bring the CNP within 0.1 nats of
  the ceiling. A tie confirms the claim only within 0.1 nats of the ceiling, too.
  The log-likelihood and the RMSE have to agree. The model that a comparison goes against must have stopped
  improving. No difference is shown if a model trails one that its architecture contains by over 0.05, or if
  twice the steps move the lead between two close models by as much.
decisive:
  "log-likelihood: lead of cnp over its strongest rival": >
    After training, the CNP's log-likelihood minus that of its strongest rival is, in nats,
    {measured}.
limits: >
  There is one family, and the answer is for this training time. With 8 points a summary of 64 numbers can
  hold the whole context, so a shortfall is one of learning and not of capacity. The models are matched
  in steps and not in size.

params:
  rivals:
    help: The models to hold against it.
    default: [anp, convcnp, tnp, squaring-np]
    quick: [anp]
  seconds:
    help: The average model's training time on one core, which sets the steps of all.
    default: 60
    quick: 0.05
  seeds:
    help: How many times each network is trained.
    default: 3
    quick: 2
  tasks:
    help: The test tasks.
    default: 2048
    quick: 64
