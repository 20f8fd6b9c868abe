"""Samples with their labels, their files, and their thermal averages."""
