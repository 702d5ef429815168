"""Stored replicates: the manifest and the part files."""
