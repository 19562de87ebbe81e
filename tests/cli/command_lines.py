"""Parts of command lines that several tests share."""

SIMULATE = "simulate td --set alpha=0.3 --set inverse_temperature=8"
TASK = "--task reaching --participants 2 --trials 100"
