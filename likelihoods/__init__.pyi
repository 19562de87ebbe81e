from .density import wiener_logp as wiener_logp
from .distribution import Wiener as Wiener
from .sampler import wiener_sample as wiener_sample
from .survival import wiener_log_survival as wiener_log_survival
