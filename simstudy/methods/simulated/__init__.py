"""Tests and intervals whose distributions are simulated, around any method."""
