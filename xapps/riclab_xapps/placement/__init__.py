"""Controller placement, and the power control that those controllers run."""
