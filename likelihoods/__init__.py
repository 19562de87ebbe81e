"""The Wiener first-passage distribution for PyMC: density, survival function and sampler.

Noise has unit variance. The boundaries lie at 0 and `threshold`, the process starts at
`bias * threshold`, and `choice` 1 is the upper boundary, as in Stan, brms and HDDM.
"""

from likelihoods.density import wiener_logp
from likelihoods.distribution import Wiener
from likelihoods.sampler import wiener_sample
from likelihoods.survival import wiener_log_survival

__all__ = ["Wiener", "wiener_log_survival", "wiener_logp", "wiener_sample"]
