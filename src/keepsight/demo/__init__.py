"""A generated scene with known truth, for the demo, the tests and the pictures in the docs."""

from keepsight.demo.scene import Scene

__all__ = ["Scene"]
