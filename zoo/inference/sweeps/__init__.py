"""A sampler that uses the participants' independence, given their population.

One sweep of a chain has three kernels, each of which leaves the posterior as it is:

1. `participants`: everyone moves at once, each with their own step size and accept decision.
2. `tempering`: the few who mix slowly move again, and trade places with hotter replicas.
3. `population`: the levels above move, and carry the participants along.

`sweeping` is the compiled loop over them, `chain` sets it up and `rounds` runs it in threads.
`warming`, `tuning` and `peaks` learn from the draws. `running` and `lengths` decide when to stop.
"""
