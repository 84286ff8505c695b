title: Whether Bayesian optimisation needs a TNP
module: studies.bayesian_optimisation
evidence: [training]

statement: >
  Bayesian optimisation needs a TNP (Section 10): a CNP and an ANP each lose at least a tenth
  of what the exact GP gains over random search.
formula: \frac{r_m - r_{\mathrm{GP}}}{r_{\mathrm{random}} - r_{\mathrm{GP}}} \ge 0.1
hypotheses:
  Necessary: The better of the two loses a tenth of that gain or more, and more than the TNP.
  Not necessary: One of them comes closer to the GP than that.
conditions: >
  The functions are draws of a GP with an RBF kernel of lengthscale 0.5, at 96 points of [−4, 4], with
  noise of deviation 0.05. A search starts at 2 random points and ends after 14.
method: >
  Five small models are trained by likelihood for the same steps, and again for half as many. `squaring-np` gets a quarter.
  Each then picks the untried point of greatest expected improvement, or the leftmost of a tie, on the same
  fresh functions. Regret is the function's maximum less the best value found. As controls, the exact GP
  has to halve the regret of random search, and the TNP has to keep half of that gain. The ConvCNP is shown
  and decides nothing, because on a stationary kernel and a grid the paper itself expects it to match a TNP.
  No difference is shown if a model trails one that its architecture contains by over 0.05 of that gain, or if
  twice the steps move the lead between two close models by as much.
decisive:
  "share of the GP's gain that the better of the CNP and the ANP loses": >
    Trained models chose the points of a Bayesian optimisation. Of what the exact GP gains over
    random search, the better of the CNP and the ANP loses a share of {measured}.
limits: >
  There is one input and a known kernel, and each step needs only single predictions. Batches of
  evaluations, or many inputs, may need more. Poor training could make another model look worse, but not better,
  so only converged rivals can confirm the claim.

params:
  rivals:
    help: The models to hold against it.
    default: [cnp, anp, convcnp, squaring-np]
    quick: [cnp]
  seconds:
    help: The average model's training time on one core, which sets the steps of all.
    default: 60
    quick: 0.05
  seeds:
    help: How many times each network is trained.
    default: 3
    quick: 2
  tasks:
    help: The functions to maximise.
    default: 1024
    quick: 64
