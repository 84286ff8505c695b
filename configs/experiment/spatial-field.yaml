title: Whether a ConvCNP is the middle ground on a real field
module: studies.spatial_field
evidence: [training]

statement: >
  On a real field that is sampled on a regular grid, a ConvCNP is the middle ground (Section 10): it
  predicts clearly better than a CNP and an ANP, and as well as a TNP.
formula: \ell_{\mathrm{ConvCNP}} \ge \max(\ell_{\mathrm{CNP}} + 0.05, \ell_{\mathrm{ANP}} + 0.05, \ell_{\mathrm{TNP}} - 0.05)
hypotheses:
  Middle ground: >
    On regular samples its log-likelihood is 0.05 nats above the CNP's and the ANP's, and within 0.05 of
    the TNP's. On sparse ones it falls behind.
  Best throughout: It is level or ahead on both.
  Behind: It is further behind than that even on regular samples.
conditions: >
  A task is a square of 11 × 11 heights, about 90 m apart. It knows every second one both ways, or 16 at
  random. Training has both kinds, from 264 rows of the map, and the test has the last 80.
credit: >
  The heights are the U.S. Geological Survey's, of the Jacksboro fault in Tennessee, as Matplotlib ships them.
method: >
  Five small models are trained by likelihood for the same steps, and again for half as many. `squaring-np` gets a quarter.
  They are scored on both kinds of test task. As a control, the ConvCNP has to come within 0.1 nats of the
  Gaussian that has the training squares' own covariance, and which is the best linear prediction.
  The log-likelihood and the RMSE have to agree. The model that a comparison goes against must have stopped
  improving. No difference is shown if a model trails one that its architecture contains by over 0.05, or if
  twice the steps move the lead between two close models by as much.
decisive:
  "log-likelihood: lead of convcnp over the simpler models": >
    After training, on regular samples, the ConvCNP's log-likelihood minus the better of the CNP's
    and the ANP's is, in nats, {measured}.
limits: >
  There is one field, and the answer is for this training time. Every sample lies on a node of the ConvCNP's
  grid. `irregularity` measures what points off the grid cost.

params:
  rivals:
    help: The models to hold against it.
    default: [cnp, anp, tnp, squaring-np]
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
    help: The test tasks of each kind.
    default: 2048
    quick: 64
