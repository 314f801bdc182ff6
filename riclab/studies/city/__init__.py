"""Four self-organising xApps on the scenario `city`, each against the network alone."""
