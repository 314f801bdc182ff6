"""An rApp: when a cell has starved its UEs for a while, an A1 policy keeps them away from it for a time.

python cell_guard.py    # beside `riclab demo`, or after `riclab login`
"""

import time

import polars as pl

import riclab

WINDOW_S = 5
LEAST_SHARE = 0.4  # Of their demand, that a cell's UEs must get together.
LEAST_UES = 3
REST_S = 60
PREFIX = "guard-"
PLMN = {"mcc": "001", "mnc": "01"}


def starving_cells(ric: riclab.Client) -> list[int]:
    ues = ric.history("ues", last_s=WINDOW_S, columns=["serving_cell", "goodput_mbps", "demand_mbps"])
    if ues.is_empty():
        return []
    cells = ues.filter(pl.col("serving_cell") >= 0).group_by("serving_cell")
    shares = cells.agg(share=pl.sum("goodput_mbps") / pl.sum("demand_mbps"), ues=pl.col("id").n_unique())
    return shares.filter(pl.col("share") < LEAST_SHARE, pl.col("ues") >= LEAST_UES)["serving_cell"].to_list()


def forbidding(cell: int) -> dict:
    resource = {"preference": "FORBID", "cellIdList": [{"plmnId": PLMN, "cId": {"ncI": cell}}]}
    return {"scope": {"sliceId": {"sst": 1, "plmnId": PLMN}}, "tspResources": [resource]}


def guard(ric: riclab.Client, rest_s: float = REST_S) -> None:
    """One round. It keeps nothing in memory: the RIC's history says when each policy was put."""
    ours = {policy.id for policy in ric.policies() if policy.id.startswith(PREFIX)}
    puts = ric.history("events", last_s=rest_s, event="policy_put")
    recent = set(puts["values"].str.json_path_match("$.id")) if len(puts) else set()
    for policy_id in ours - recent:
        ric.delete_policy(policy_id)
        print(f"{policy_id}: the cell gets another chance")
    for cell in starving_cells(ric):
        if f"{PREFIX}{cell}" not in ours:
            ric.put_policy(f"{PREFIX}{cell}", forbidding(cell))
            print(f"{PREFIX}{cell}: UEs keep off the cell for {rest_s:g} s")


if __name__ == "__main__":
    ric = riclab.connect("cell-guard")
    while True:
        try:
            guard(ric)
        except riclab.RunError as error:  # The SMO may be restarting.
            print(error)
        time.sleep(2)
