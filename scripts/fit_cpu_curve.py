"""Fits the vBS CPU curve in `e2sim/infra/cpu.py` to measurements.

    python scripts/fit_cpu_curve.py FILE

FILE is Salvat et al.'s O-RAN computing data set (doi:10.21227/64s5-q431).
"""

import sys

import numpy as np
import polars as pl
from scipy.optimize import nnls

from e2sim.infra.cpu import terms


def fit(path):
    """The curve's coefficients, and its mean absolute error on the rows that it was fitted to."""
    rows = pl.read_csv(path).filter(pl.col("explode") == 0)  # The other rows' CPU values look imputed.
    stations = [name.removeprefix("cpu_") for name in rows.columns if name.removeprefix("cpu_").isdigit()]
    names = ("mcs_dl", "mcs_ul", "dl_kbps", "ul_kbps", "cpu")
    pooled = pl.concat(rows.select(**{name: f"{name}_{i}" for name in names}) for i in stations)
    # The data has no PRB counts. The most traffic seen at an MCS is what the whole carrier holds at that MCS.
    loads = pooled.select(
        dl_mbps=pl.col("dl_kbps") / 1000,
        ul_mbps=pl.col("ul_kbps") / 1000,
        dl_share=pl.col("dl_kbps") / pl.col("dl_kbps").max().over("mcs_dl"),
        ul_share=pl.col("ul_kbps") / pl.col("ul_kbps").max().over("mcs_ul"),
    )
    inputs, cpu = terms(loads.to_numpy().T).T, pooled["cpu"].to_numpy()
    coefficients, _ = nnls(inputs, cpu)
    return coefficients, np.abs(inputs @ coefficients - cpu).mean()


if __name__ == "__main__":
    coefficients, error = fit(sys.argv[1])
    print(f"coefficients: {coefficients.round(5).tolist()}\nmean absolute error: {error:.4f}")
