"""Descriptions of plots. Matplotlib is imported only when one is drawn."""
