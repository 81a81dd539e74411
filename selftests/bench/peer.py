# SPDX-License-Identifier: GPL-2.0-or-later
"""peer.py TRACE SOLVER FEATURES REPEATS: prints the least seconds from CSV to fit and
for the fit alone, and the fit's quality."""
import sys
import time

import pandas
from sklearn.cluster import KMeans
from sklearn.preprocessing import scale
from xgboost import XGBRegressor


def kmeans(table, features):
    """One start is scikit-learn at its fastest."""
    return KMeans(8, n_init=1, random_state=0).fit(scale(table[features])).inertia_ / len(table)


def xgboost(table, features, method=None):
    XGBRegressor(n_estimators=300, max_depth=6, learning_rate=0.05, tree_method=method).fit(table[features], table.watts)
    return 0


def histogram(table, features):
    return xgboost(table, features, "hist")


trace, solver, features, repeats = sys.argv[1:]
whole = alone = float("inf")
for _ in range(int(repeats)):
    start = time.perf_counter()
    table = pandas.read_csv(trace)
    read = time.perf_counter()
    quality = globals()[solver](table, features.split(","))
    whole = min(whole, time.perf_counter() - start)
    alone = min(alone, time.perf_counter() - read)
print(whole, alone, quality)
