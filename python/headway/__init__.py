"""Headway from Python. Importing it loads neither torch nor TensorFlow."""

from headway import records
from headway.commands import predict, status, train
from headway.errors import DataError, Error, InterruptedRunError, IoError, RunError, UserError
from headway.features import Feature
from headway.loader import Loader

__all__ = [
    "DataError",
    "Error",
    "Feature",
    "InterruptedRunError",
    "IoError",
    "Loader",
    "RunError",
    "UserError",
    "predict",
    "records",
    "status",
    "train",
]
