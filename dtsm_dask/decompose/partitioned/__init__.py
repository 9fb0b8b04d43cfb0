"""Matrices whose row blocks stay on the workers, and the passes over a tensor that update them."""
