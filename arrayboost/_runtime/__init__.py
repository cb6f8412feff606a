"""How the core is run: array libraries, threads, graph replay and memory.

This is the only package that knows PyTorch or CuPy, and it holds no mathematics.
"""
