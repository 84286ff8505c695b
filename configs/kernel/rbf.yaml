name: rbf
lengthscale: 0.25
scale: 1.0
