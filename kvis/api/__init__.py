"""What `import kvis` offers."""

from kvis.api.svc import KernelSVC, lift

__all__ = ["KernelSVC", "lift"]
