"""What each UE receives from each cell, and what a link can carry. No controller has a say in where UEs go."""
