"""What the cells run on: the transport graph, CPU and energy."""
