name: polynomial
lengthscale: 2.0
scale: 1.0
offset: 1.0
degree: 2
