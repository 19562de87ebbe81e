"""The MATLAB files of Fontanesi, Palminteri & Lebreton (2019) -> our trial table."""

import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.io import loadmat

# Folder -> the experiment's number in the paper's Table 1, and its deadline in seconds.
_EXPERIMENTS = {"Stu4a": (1, 3.0), "Stu4b": (2, 3.0), "Stu3": (3, 3.0), "Stu2": (4, 1.5)}
_FILE = re.compile(r"(\w+)/[A-Za-z]+(\d+)_Session(\d+)\.mat")


def convert(files: Mapping[str, Path]) -> pd.DataFrame:
    """`files` maps a name such as `Stu3/Sub17_Session1.mat` to where it is on disk."""
    sessions = {_identify(name): path for name, path in files.items()}
    participants: dict[tuple[int, int], int] = {}
    parts = []
    for (experiment, deadline, person, session), path in sorted(sessions.items()):
        # The authors' numbers recur across experiments, for different people.
        participant = participants.setdefault((experiment, person), len(participants) + 1)
        place = {"experiment": experiment, "participant": participant, "session": session}
        trials = _trials(loadmat(path)["data"].astype(float))
        parts.append(pd.DataFrame({**place, **trials, "deadline": deadline}))
    return pd.concat(parts, ignore_index=True)


def _identify(name: str) -> tuple[int, float, int, int]:
    match = _FILE.fullmatch(name)
    if match is None:
        raise ValueError(f"{name} is not one of the study's session files.")
    return *_EXPERIMENTS[match[1]], int(match[2]), int(match[3])


def _trials(matrix: np.ndarray) -> dict[str, np.ndarray]:
    _, _, trial, context, _, button, correct, chosen_good, unchosen_good, rt = matrix.T[:10]
    punishment, complete, answered = context > 2, context % 2 == 0, button != 0
    return {
        "trial": trial.astype("int64"),
        "context": context.astype("int64"),
        "valence": np.where(punishment, "punishment", "reward"),
        "feedback": np.where(complete, "complete", "partial"),
        # The files record a miss as an error, and the unchosen outcome even where it was hidden.
        "choice": np.where(answered, correct, np.nan),
        "rt": np.where(answered, rt / 1000, np.nan),
        "outcome": np.where(answered, chosen_good - punishment, np.nan),
        "outcome_unchosen": np.where(answered & complete, unchosen_good - punishment, np.nan),
    }
