# The one-line bugs that scripts/ci/mutants.py plants, by area. `sound` is a piece of one line of a
# module in npbench/, and `faulty` replaces it. The `judge` is a path in tests/, or an experiment.

kernels:
  matern-polynomial:
    module: gp/kernels
    sound: 'r**2 / 3'
    faulty: 'r**2 / 2'
    judge: gp/test_kernels.py::test_matches_scikit_learn
  periodic-in-the-distance:
    module: gp/kernels
    sound: 'jnp.pi * (x1 - x2) / self.period'
    faulty: 'jnp.pi * (x1 - x2).sum(axis=-1, keepdims=True) / self.period'
    judge: gp/test_formulas.py
  gibbs-in-one-dimension:
    module: gp/kernels
    sound: '** (x1.shape[-1] / 2)'
    faulty: '** 0.5'
    judge: gp/test_formulas.py
  gibbs-last-input:
    module: gp/kernels
    sound: 'self.growth * x[..., 0]'
    faulty: 'self.growth * x[..., -1]'
    judge: gp/test_formulas.py
  lengthscales-not-squared:
    module: gp/kernels
    sound: 'float) ** -2'
    faulty: 'float) ** -1'
    judge: gp/test_formulas.py
  circle-of-twice-the-length:
    module: gp/kernels
    sound: '/ (2 * jnp.pi)'
    faulty: '/ jnp.pi'
    judge: gp/test_formulas.py

samplers:
  labels-by-the-transposed-factor:
    module: tasks/gp
    sound: 'return factor @'
    faulty: 'return factor.mT @'
    judge: tasks/test_laws.py
  outputs-share-one-draw:
    module: tasks/gp
    sound: '(*x.shape[:2], columns))'
    faulty: '(*x.shape[:2], 1)).repeat(columns, axis=-1)'
    judge: tasks/test_laws.py
  jitter-forgotten:
    module: tasks/gp
    sound: 'self.noise + self.jitter,'
    faulty: 'self.noise,'
    judge: tasks/test_laws.py
  sizes-share-a-key:
    module: tasks/drawn
    sound: 'context_key, target_key = jax.random.split(key)'
    faulty: 'context_key = target_key = key'
    judge: tasks/test_laws.py
  most-targets-never-drawn:
    module: tasks/drawn
    sound: 'self.most_targets(n) + 1'
    faulty: 'self.most_targets(n)'
    judge: tasks/test_laws.py
  hyperparameters-share-a-draw:
    module: tasks/gp
    sound: '(hyperparameters, batch)))'
    faulty: '(1, batch)).repeat(hyperparameters, axis=0))'
    judge: tasks/test_laws.py
  held-out-tasks-repeat:
    module: tasks/drawn
    sound: 'first + jnp.arange(count)'
    faulty: 'jnp.arange(count)'
    judge: tasks/test_laws.py
  fresh-batches-repeat:
    module: tasks/sources
    sound: 'sample(jax.random.fold_in(key, i))'
    faulty: 'sample(key)'
    judge: tasks/test_laws.py::test_a_source_without_held_out_tasks_is_scored_on_fresh_ones
  jitter-along-the-diagonal:
    module: tasks/designs
    sound: '(index + draws) /'
    faulty: '(index + draws[..., :1]) /'
    judge: tasks/test_laws.py
  gp-draw-without-noise:
    module: gp/regression
    sound: 'cholesky(self.covariance)'
    faulty: 'cholesky(self.posterior.covariance)'
    judge: models/test_distributions.py
  normal-draw-by-the-variance:
    module: models/distributions
    sound: 'self.mean + self.std * '
    faulty: 'self.mean + self.std**2 * '
    judge: models/test_distributions.py
  noise-reuses-the-latent-key:
    module: models/distributions
    sound: '_, noise_key = jax'
    faulty: 'noise_key, _ = jax'
    judge: models/test_distributions.py
  last-component-never-drawn:
    module: models/distributions
    sound: '1, 1), 0, count)'
    faulty: '1, 1), 0, count - 1)'
    judge: models/test_distributions.py
  latent-draw-transposed:
    module: models/distributions
    sound: '...ij,s...j->s...i'
    faulty: '...ji,s...j->s...i'
    judge: models/test_distributions.py
  roll-out-reuses-its-key:
    module: evaluation/autoregressive
    sound: 'jax.random.fold_in(key, j)'
    faulty: 'key'
    judge: evaluation/test_autoregressive.py

objectives:
  likelihood-of-the-padding:
    module: training/objectives
    sound: 'per_target(tasks, predictive.log_density(tasks.yt, tasks.target_mask))'
    faulty: 'per_target(tasks, predictive.log_density(tasks.yt))'
    judge: training/test_objectives.py
  error-averaged-over-outputs:
    module: training/objectives
    sound: 'errors.sum(axis=-1).sum('
    faulty: 'errors.mean(axis=-1).sum('
    judge: training/test_objectives.py
  kl-the-wrong-way:
    module: training/objectives
    sound: 'posterior.kl(prior)'
    faulty: 'prior.kl(posterior)'
    judge: training/test_objectives.py
  elbo-draws-from-the-prior:
    module: training/objectives
    sound: 'posterior.sample(key, TRAINING_DRAWS)'
    faulty: 'prior.sample(key, TRAINING_DRAWS)'
    judge: training/test_objectives.py
  importance-weights-dropped:
    module: training/objectives
    sound: 'tasks, z) + log_weights)'
    faulty: 'tasks, z))'
    judge: training/test_objectives.py
  error-from-the-labels:
    module: training/objectives
    sound: 'yt=source.oracle(tasks).mean'
    faulty: 'yt=tasks.yt'
    judge: training/test_objectives.py
  cosine-ends-halfway:
    module: training/optimisers
    sound: 'jnp.pi * done / self.steps'
    faulty: 'jnp.pi / 2 * done / self.steps'
    judge: training/test_objectives.py
  muon-forgets-its-momentum:
    module: training/optimisers
    sound: '_B1 * momenta[index] + (1 - _B1) * gradients[index]'
    faulty: 'gradients[index]'
    judge: training/test_optimisers.py

scores:
  error-without-bessel:
    module: evaluation/standard_errors
    sound: ' * count / (count - 1)'
    faulty: ''
    judge: evaluation/test_scores.py
  batches-not-clustered:
    module: evaluation/scores
    sound: 'if is_fixed_set:'
    faulty: 'if True:'
    judge: evaluation/test_scores.py
  rmse-error-doubled:
    module: evaluation/scores
    sound: 'standard_error / (2 * root)'
    faulty: 'standard_error / root'
    judge: evaluation/test_scores.py
  kl-from-the-marginals:
    module: evaluation/scores
    sound: 'exact["gp_joint_loglik"] - '
    faulty: 'exact["gp_loglik"] - '
    judge: evaluation/test_scores.py
  mean-per-output:
    module: tasks/batch
    sound: 'count = real_points(batch.target_mask, batch.yt).sum(axis=-1)'
    faulty: 'count = jax.lax.collapse(batch.target_mask, 1).sum(axis=-1)'
    judge: evaluation/test_scores.py
  target-sees-its-own-slot:
    module: evaluation/autoregressive
    sound: 'order < count'
    faulty: 'order <= count'
    judge: evaluation/test_autoregressive.py
  last-interval-taken-as-full:
    module: training/resumable
    sound: '/ (ends - starts)'
    faulty: '/ interval'
    judge: evaluation/test_summary.py
  band-of-variances:
    module: evaluation/summary
    sound: '+ z * band.std[task, shown]'
    faulty: '+ z * band.std[task, shown] ** 2'
    judge: evaluation/test_summary.py

diagnostics:
  duplicates-quarter-the-noise:
    module: diagnostics/probe/reference
    sound: 'noise / 2)'
    faulty: 'noise / 4)'
    judge: diagnostics/test_probe_numbers.py
  error-relative-to-the-model:
    module: diagnostics/probe/probe
    sound: '(rms(exact) or 1)'
    faulty: '(rms(got) or 1)'
    judge: diagnostics/test_probe_numbers.py
  latent-sized-on-the-context:
    module: tabular/advice/sizes
    sound: 'spectrum(tasks.target_covariance)'
    faulty: 'spectrum(tasks.context_covariance(0))'
    judge: tabular/test_advice_numbers.py
  validation-rows-trained-on:
    module: tabular/file_tasks
    sound: 'self.training.append(_part(series, unit, 0, validation_start))'
    faulty: 'self.training.append(_part(series, unit, 0, test_start))'
    judge: tabular/test_training_on_a_file.py
  bic-counts-as-aic:
    module: tabular/fitted/fit
    sound: 'optimum.parameters * np.log(rows)'
    faulty: 'optimum.parameters * 2'
    judge: tabular/test_advice_numbers.py

predict:
  bank-shifts-by-the-variance:
    module: models/bank
    sound: 'shift * jnp.sqrt(variance + noise)'
    faulty: 'shift * (variance + noise)'
    judge: tabular/test_methods.py::test_the_neural_process_on_a_series_with_a_week_and_an_outlier
  gp-sure-of-its-trend:
    module: tabular/prediction/fitted_gp
    sound: 'prior + x1 @ x2.T'
    faulty: 'prior'
    judge: tabular/test_methods.py::test_the_gp_is_scikit_learns_with_an_uncertain_level_and_trend
  naive-line-runs-backwards:
    module: tabular/prediction/naive
    sound: '(1 - share) * y[after - 1] + share * y[after]'
    faulty: 'share * y[after - 1] + (1 - share) * y[after]'
    judge: tabular/test_methods.py::test_the_naive_filling_of_a_walk_is_a_brownian_bridge
  samples-in-the-networks-units:
    module: tabular/prediction/own
    sound: 'scaling.to_user_labels(samples)'
    faulty: 'samples'
    judge: tabular/test_methods.py::test_a_model_of_a_preset_sees_the_table_in_the_range_of_its_training

models:
  mixture-std-without-spread:
    module: models/distributions
    sound: 'self.components.mean.var(axis=0) + '
    faulty: ''
    judge: models/test_distributions.py
  least-std-forgotten:
    module: models/heads
    sound: 'self.min_std + std'
    faulty: 'std'
    judge: models/test_equations.py
  mean-over-the-padding:
    module: models/base
    sound: 'jnp.maximum(weights.sum(axis=-2), 1)'
    faulty: 'values.shape[-2]'
    judge: models/test_equations.py
  temperature-of-all-heads:
    module: nn/attention
    sound: 'or key_size**0.5'
    faulty: 'or (heads * key_size) ** 0.5'
    judge: models/test_equations.py
  feed-forward-without-norm:
    module: nn/attention
    sound: 'self.feed_forward_norm(tokens))'
    faulty: 'tokens)'
    judge: models/test_equations.py
  filter-of-the-wrong-width:
    module: models/convcnp
    sound: 'jnp.exp(-2 * self'
    faulty: 'jnp.exp(-self'
    judge: models/test_equations.py
  interpolation-adds-the-axes:
    module: nn/grid
    sound: 'jnp.prod(jax.nn.relu'
    faulty: 'jnp.mean(jax.nn.relu'
    judge: models/test_later_models.py
  low-rank-factor-too-small:
    module: models/heads
    sound: '/ self.rank**0.5'
    faulty: '/ self.rank'
    judge: models/test_equations.py::test_the_cnp
  outputs-share-the-factors-scale:
    module: models/heads
    sound: 'factor *= scale[..., : self.dim_y, None]'
    faulty: 'factor *= scale[..., :1, None]'
    judge: models/test_equations.py::test_the_translation_equivariant_tnp
  reflection-for-a-rotation:
    module: nn/waves
    sound: 'sin * u + cos * v'
    faulty: 'sin * u - cos * v'
    judge: models/test_equations.py::test_the_cnp
  angles-ignore-the-extent:
    module: models/heads
    sound: 'xt / self.extent'
    faulty: 'xt'
    judge: models/test_equations.py::test_the_cnp
  components-covariances-summed:
    module: models/distributions
    sound: 'within.mean(axis=0)'
    faulty: 'within.sum(axis=0)'
    judge: models/test_equations.py::test_the_latent_tnp_with_a_low_rank_head_and_a_deterministic_path
  covariance-scaled-by-rows:
    module: models/squaring
    sound: 'flat(scale)[..., None] * flat(scale)[..., None, :]'
    faulty: 'flat(scale)[..., None] ** 2'
    judge: models/test_equations.py::test_the_squaring_np
  partly-known-points-dropped:
    module: models/missing
    sound: 'known.any(axis=-1)'
    faulty: 'known.all(axis=-1)'
    judge: models/test_equations.py::test_a_model_that_is_told_which_outputs_are_missing
  latent-factor-transposed:
    module: models/latent
    sound: '@ q.factor['
    faulty: '@ q.factor.mT['
    judge: models/test_equations.py

constructions:
  newton-without-the-count:
    module: paper/common/constructions/power_sums
    sound: '-n / k * sum'
    faulty: '-1 / k * sum'
    judge: theorem3
  smoother-key-not-halved:
    module: paper/common/constructions/reweighting
    sound: '-0.5 * (x**2)'
    faulty: '-(x**2)'
    judge: theorem9
  richardson-off-by-one:
    module: paper/common/constructions/iterations
    sound: 'to_come[1 : layers + 1]'
    faulty: 'to_come[:layers]'
    judge: corollary36
  neumann-by-the-midpoint:
    module: paper/common/constructions/iterations
    sound: 'np.full(depth, b)'
    faulty: 'np.full(depth, (a + b) / 2)'
    judge: proposition35
  residual-grows:
    module: paper/common/constructions/grid_gp
    sound: '.set(-taps)'
    faulty: '.set(taps)'
    judge: theorem22
  regression-forgets-its-offset:
    module: paper/latent/constructions
    sound: 'y - offset(x)'
    faulty: 'y'
    judge: corollary65
  covariance-keeps-one-more:
    module: paper/common/constructions/finite_rank
    sound: 'np.arange(len(variances)) < k'
    faulty: 'np.arange(len(variances)) <= k'
    judge: corollary62
