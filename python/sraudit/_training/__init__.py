"""Drives PyTorch's and Optax's optimisers for the engine, which chooses the experiments and judges them."""
