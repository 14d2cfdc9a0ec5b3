"""Recovery in two dimensions, by stochastic EM over the heat-bath sampler."""
