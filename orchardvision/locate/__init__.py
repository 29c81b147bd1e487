"""From one frame to a pick list in metres."""

from orchardvision.locate.locator import FruitLocator

__all__ = ["FruitLocator"]
