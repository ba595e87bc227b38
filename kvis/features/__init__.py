"""Explicit feature maps that approximate a kernel. A new one is a module and an entry in MAPS."""

from kvis.features.base import FeatureMap
from kvis.features.fastfood import Fastfood
from kvis.features.fourier import Fourier
from kvis.features.nystrom import Nystrom

MAPS: dict[str, type[FeatureMap]] = {kind.name: kind for kind in (Fourier, Nystrom, Fastfood)}

__all__ = ["MAPS", "Fastfood", "FeatureMap", "Fourier", "Nystrom"]
