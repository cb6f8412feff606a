"""The host's side of training: it encodes the data, plans the fit, runs the core and collects.

Start at `train.py`. docs/architecture.md follows one fit through the files.
"""
