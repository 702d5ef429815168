"""Answers about a user's own series: assess, race, and series like it."""
