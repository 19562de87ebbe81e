"""Which model predicts best: LOO, WAIC, K-fold, BIC and group-level selection."""
