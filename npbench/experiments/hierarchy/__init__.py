"""The hierarchy of architectures."""
