"""The simulated examples that come with the package."""

import pandas as pd

from zoo.datasets.location import FILES

EXAMPLES = ("valence_feedback", "reaching_bandit")


def load(name: str) -> pd.DataFrame:
    """A simulated example, offline. `true_parameters` gives the values behind it.

    >>> data = zoo.datasets.load("valence_feedback")

    - `valence_feedback`: 20 participants x 192 trials of `valence_task`, from `rlddm`.
    - `reaching_bandit`: three groups of 20 x 600 trials of `reaching_task`, from `gating` with
      `outcome_scale=100` and `initial_value=50`.
    """
    table = pd.read_parquet(FILES / f"{_known(name)}.parquet")
    table.attrs["notes"] = [f"These data are simulated: the example {name!r}."]
    return table


def true_parameters(name: str) -> pd.DataFrame:
    """The values that a simulated example came from, in natural units, by participant."""
    return pd.read_csv(FILES / f"{_known(name)}_parameters.csv", index_col="participant")


def _known(name: str) -> str:
    if name not in EXAMPLES:
        raise ValueError(
            f"The simulated examples are {', '.join(EXAMPLES)}; not {name!r}. For real data, see "
            "zoo.datasets.fetch."
        )
    return name
