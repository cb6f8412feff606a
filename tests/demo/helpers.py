"""A back end that goes wrong."""

from arrayboost._runtime.backends import HOST


class Faulty(type(HOST)):
    def send(self, x):
        return self.device(x)
