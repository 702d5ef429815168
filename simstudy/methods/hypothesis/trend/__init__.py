"""Tests for a trend."""
