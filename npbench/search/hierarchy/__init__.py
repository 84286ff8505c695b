"""The evidence for each edge of the hierarchy, which Theorem 24 and Figure 1 share."""
