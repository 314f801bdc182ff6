"""Why a UE is in outage. In tables a cause is a code: 0 for no outage, or else 1 + its index here."""

OUTAGE_CAUSES = ("coverage", "interference", "congestion", "late_handover", "interruption", "cpu")

NO_OUTAGE = 0
COVERAGE, INTERFERENCE, CONGESTION, LATE_HANDOVER, INTERRUPTION, CPU = range(1, len(OUTAGE_CAUSES) + 1)

OUTAGE_TITLES = {
    "coverage": "Coverage",
    "interference": "Interference",
    "congestion": "Congestion",
    "late_handover": "Late handover",
    "interruption": "Interruption",
    "cpu": "CPU",
}

OUTAGE_SENTENCES = {
    "coverage": "No cell's signal was strong enough, even without interference, or the UE's cell was off the air.",
    "interference": "The signal was strong enough, but other cells on the same carrier drowned it.",
    "congestion": "The link was good enough, but the cell had too little capacity left for this UE.",
    "late_handover": "Another cell would have served the UE well enough, but it was not handed over in time.",
    "interruption": "No data flowed during a handover, or after one that failed.",
    "cpu": "The radio could have carried the data, but the cell's base station had too little CPU.",
}

OUTAGE_KPIS = {cause: f"outage_{cause}_pct" for cause in OUTAGE_CAUSES}
"""The KPI of each cause. Together they make `outage_pct`."""
