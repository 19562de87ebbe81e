from . import datasets as datasets
from .data.reading import read as read
from .errors import ConvergenceWarning as ConvergenceWarning
from .errors import DataError as DataError
from .errors import DataWarning as DataWarning
from .inference.verdict import diagnose as diagnose
