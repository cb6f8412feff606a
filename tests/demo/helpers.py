"""A back end that goes wrong."""

from arrayboost._runtime.backends import HOST


class Faulty(type(HOST)):
    def __init__(self, fault):
        super().__init__("numpy", HOST.xp, "cpu", on_gpu=False)
        vars(self)["send"] = lambda x: fault(x) if x.dtype.kind == "f" and x.ndim > 1 else x
