title: Whether an ANP has the right bias for images
module: studies.image_completion
evidence: [training]

statement: >
  For image completion an ANP has the right inductive bias (Section 10), so no other architecture
  does clearly better in the same time.
formula: \ell_{\mathrm{ANP}} \ge \max_m \ell_m - 0.05
hypotheses:
  Attention: The ANP's log-likelihood is within 0.05 nats of the best rival's, or above it.
  Interaction: A model whose context points interact is further ahead than that.
conditions: >
  The images are handwritten digits of 8 × 8 pixels, moved by up to one pixel. A task knows 4 to 32 random
  pixels. Training has 1,437 images, and the test the last 360.
credit: >
  The digits are by E. Alpaydin and C. Kaynak (1998, UCI Machine Learning Repository, CC BY 4.0), as
  scikit-learn ships them.
method: >
  Five small models are trained by likelihood for the same time, and again for half of it.
  They are scored on the test images. As a control, the ANP has to beat the Gaussian that has the training
  images' own mean and covariance, and which is the best linear prediction.
limits: >
  The images are tiny and of one kind, and the answer is for this training time. Most pixels are blank, so
  the log-likelihood mainly rewards knowing which.

params:
  rivals:
    help: The models to hold against it.
    default: [cnp, convcnp, tnp, squaring-np]
    quick: [cnp]
  seconds:
    help: Each model's training time on one core, which sets its steps.
    default: 30
    quick: 0.05
  seeds:
    help: How many times each network is trained.
    default: 3
    quick: 2
  tasks:
    help: The test tasks.
    default: 2048
    quick: 64
