"""Headway from Python. Importing it loads neither torch nor TensorFlow."""

from headway.errors import DataError, Error, IoError, UserError
from headway.features import Feature
from headway.loader import Loader

__all__ = ["DataError", "Error", "Feature", "IoError", "Loader", "UserError"]
