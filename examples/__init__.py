"""Real objectives, compiled. Run one with `python -m examples.gaussian_process`."""
