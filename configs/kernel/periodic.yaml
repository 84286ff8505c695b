name: periodic
lengthscale: 1.0
scale: 1.0
period: 0.25
