"""Handing tasks to workers, on this machine or a cluster."""
