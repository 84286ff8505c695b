title: Whether an ANP has the right bias for images
module: studies.image_completion
evidence: [training]

statement: >
  For image completion an ANP has the right inductive bias (Section 10): it does clearly better than a
  CNP, and no other architecture does clearly better than it after the same training.
formula: \ell_{\mathrm{ANP}} \ge \ell_{\mathrm{CNP}} + 0.05, \quad \ell_{\mathrm{ANP}} \ge \max_m \ell_m - 0.05
hypotheses:
  Attention: >
    The ANP's log-likelihood is 0.05 nats above the CNP's, and within 0.05 of the best rival's or above it.
  Interaction: A model whose context points interact is further ahead than that.
  No difference: The models tie, so these images say nothing about the bias.
conditions: >
  The images are handwritten digits of 8 × 8 pixels, moved by up to one pixel. A task knows 4 to 32 random
  pixels. Training has 1,437 images, and the test the last 360.
credit: >
  The digits are by E. Alpaydin and C. Kaynak (1998, UCI Machine Learning Repository, CC BY 4.0), as
  scikit-learn ships them.
method: >
  Five small models are trained by likelihood for the same steps, and again for half as many. `squaring-np` gets a quarter.
  They are scored on the test images. As a control, the ANP has to beat the Gaussian that has the training
  images' own mean and covariance, and which is the best linear prediction.
  The log-likelihood and the RMSE have to agree. The model that a comparison goes against must have stopped
  improving. No difference is shown if a model trails one that its architecture contains by over 0.05, or if
  twice the steps move the lead between two close models by as much.
decisive:
  "log-likelihood: lead of anp over the simpler models": >
    After training, the ANP's log-likelihood minus the CNP's is, in nats, {measured}.
limits: >
  The images are tiny and of one kind, and the answer is for this training time. Most pixels are blank, so
  the log-likelihood mainly rewards knowing which.

params:
  rivals:
    help: The models to hold against it.
    default: [cnp, convcnp, tnp, squaring-np]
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
    help: The test tasks.
    default: 2048
    quick: 64
