# SPDX-License-Identifier: GPL-2.0-or-later
"""answers.py TRACE SEED: the inertia of the standardised features, for several k."""
import sys

import pandas
from sklearn.cluster import KMeans
from sklearn.preprocessing import scale

points = scale(pandas.read_csv(sys.argv[1]).drop(columns="watts"))
for k in (3, 6, 16):
    print(f"kmeans{k}", sys.argv[2], KMeans(k, n_init=10, random_state=0).fit(points).inertia_)
