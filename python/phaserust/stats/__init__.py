"""Estimates, autocorrelation and resampling. Nothing here knows any physics."""
