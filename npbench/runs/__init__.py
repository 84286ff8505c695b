"""Executing, storing, sweeping and comparing runs."""
