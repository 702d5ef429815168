"""Tests for a break or a bubble."""
