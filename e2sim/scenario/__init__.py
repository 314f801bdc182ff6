"""What a scenario can say: its settings, its events and their limits. `e2sim.inputs` reads them from files."""
