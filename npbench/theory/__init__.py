"""Kernels, GP posteriors, polynomial bounds and spectra, as pure functions."""
