"""Explicit feature maps that approximate a kernel. A new one is a module and an entry in MAPS."""

from kvis.features.base import FeatureMap
from kvis.features.nystrom import Nystrom
from kvis.features.waves import Fastfood, Fourier

MAPS: dict[str, type[FeatureMap]] = {kind.name: kind for kind in (Fourier, Nystrom, Fastfood)}

__all__ = ["MAPS", "Fastfood", "FeatureMap", "Fourier", "Nystrom"]
