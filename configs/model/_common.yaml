# What the models share.
activation: relu
min_std: 0.001 # The floor of the predicted standard deviation.
