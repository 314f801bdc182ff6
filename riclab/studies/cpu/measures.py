"""How good forecasts or quotas are, in shares of a full quota."""

import numpy as np

from e2proto.arrays import Values


def measures(quota: Values, need: Values) -> dict[str, float]:
    import torch

    from riclab_xapps.cpu_forecast.losses import eq, forall

    error = quota - need
    return {
        "mae": float(np.abs(error).mean()),
        "satisfaction": float(forall(eq(torch.tensor(quota), torch.tensor(need)))),
        "over": float(error.clip(min=0).mean()),
        "under": float((-error).clip(min=0).mean()),
        "violation_pct": 100 * float(np.mean(error < 0)),
    }
