"""What `mixreg fit kmeans DATA -k 4 --out FOLDER` makes, from pandas, scikit-learn and matplotlib.

It takes the same samples of a long table, and draws the same six figures on as many panels.
"""

import hashlib
import io
import json
import pickle
import sys
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn import cluster, decomposition, metrics

data, folder, k = Path(sys.argv[1]), Path(sys.argv[2]), 4
folder.mkdir(exist_ok=True)
table = pd.read_csv(data, engine="pyarrow").set_index("name")
values = table.to_numpy()
fit = cluster.KMeans(k, n_init=10, random_state=1).fit(values)
labels, centres = fit.labels_, fit.cluster_centers_
pd.DataFrame({"name": table.index, "cluster": labels + 1}).to_csv(folder / "clusters.csv")
(folder / "model.pickle").write_bytes(pickle.dumps(fit))
record = {"sha256": hashlib.sha256(data.read_bytes()).hexdigest(), "settings": fit.get_params()}
(folder / "run.json").write_text(json.dumps(record))

order = np.random.default_rng(0).permutation(len(values))
rows, few, many = order[:5000], order[:2000], order[:20_000]
widths = metrics.silhouette_samples(values[rows], labels[rows])
groups = table.groupby(labels + 1)
page = [
    f"<p>Silhouette {widths.mean()}; {metrics.calinski_harabasz_score(values, labels)}</p>",
    *(each.T.to_html() for each in (groups.size().to_frame(), groups.mean(), groups.std())),
]
figures = []


def panels(down: int, across: int, size: tuple[float, float]) -> np.ndarray:
    figures.append(Figure(size, 110, layout="constrained"))
    return figures[-1].subplots(down, across, squeeze=False).ravel()


def scatter(axes, points: np.ndarray, numbers: np.ndarray) -> None:
    for number in range(k):
        members = points[numbers == number]
        axes.scatter(*members.T, s=5, label=number + 1, rasterized=len(points) > 500)


for axes, pair in zip(panels(2, 3, (8, 7)), map(list, combinations(range(4), 2)), strict=True):
    scatter(axes, values[rows][:, pair], labels[rows])
    axes.plot(*centres[:, pair].T, "ko")
    axes.set(xlabel=table.columns[pair[0]], ylabel=table.columns[pair[1]])
for axes, (name, means) in zip(panels(2, 4, (11, 5.6)), groups.mean().items(), strict=True):
    axes.hlines(means.index, table[name].mean(), means)
    axes.scatter(means, means.index)
    axes.set_xlabel(name)
moving = values[few[:k]]
for step, axes in enumerate(panels(2, 3, (8, 5.6))):
    nearest = metrics.pairwise_distances_argmin(values[few], moving)
    scatter(axes, values[few, :2], nearest)
    axes.plot(*moving[:, :2].T, "ko")
    axes.set_title(f"Step {step}")
    moving = pd.DataFrame(values[few]).groupby(nearest).mean().to_numpy()
for j, axes in enumerate(panels(2, 4, (9, 4.8))):
    axes.boxplot([values[many, j][labels[many] == number] for number in range(k)])
    axes.set_title(table.columns[j])
scatter(panels(1, 1, (7, 4.5))[0], decomposition.PCA(2).fit_transform(values[rows]), labels[rows])
figures[-1].legend()
ranked = np.lexsort((-widths, labels[rows]))[:: 1 + len(rows) // 800]
panels(1, 1, (7, 4.5))[0].fill_betweenx(range(len(ranked)), widths[ranked])

for figure in figures:
    figure.savefig(svg := io.StringIO(), format="svg")
    page.append(svg.getvalue())
(folder / "report.html").write_text("".join(page), "utf-8")
