"""The boosting rules, one a file. `_fitted/registry.py` names them."""
