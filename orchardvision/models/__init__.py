"""The models: each a network, its loss, its metrics and `predict`."""
