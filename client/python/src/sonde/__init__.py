"""Ask a sonde server which experiment to run next.

import sonde

session = sonde.connect().create("anneal", {"kelvin": (300, 900)}, {"hardness": "maximize"}, budget=20)
for trial in session.run():
    with trial:
        trial.report(hardness=measure(trial["kelvin"]))
print(session.best())
"""

from .client import Client, connect
from .errors import (
    AlreadyExists,
    Error,
    FailedPrecondition,
    Infeasible,
    InvalidArgument,
    NotFound,
    PermissionDenied,
    ServerWarning,
    Unavailable,
)
from .session import Session
from .spec import continuous, integer, mixture
from .trial import Batch, Trial

__all__ = [
    "AlreadyExists",
    "Batch",
    "Client",
    "Error",
    "FailedPrecondition",
    "Infeasible",
    "InvalidArgument",
    "NotFound",
    "PermissionDenied",
    "ServerWarning",
    "Session",
    "Trial",
    "Unavailable",
    "connect",
    "continuous",
    "integer",
    "mixture",
]
