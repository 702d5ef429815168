"""What happens inside a worker: draw, apply the methods, and encode the outputs."""
