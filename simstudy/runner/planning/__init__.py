"""From a study to the work that is missing."""
