"""Kernels, GP posteriors, polynomial bounds and spectra, as pure functions."""

from npbench.theory.lapack import avoid_deadlocks

avoid_deadlocks()
