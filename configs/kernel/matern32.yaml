name: matern32
lengthscale: 0.25
scale: 1.0
