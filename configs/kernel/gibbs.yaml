name: gibbs
lengthscale: 0.25
scale: 1.0
growth: 0.5
