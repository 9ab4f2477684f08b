"""What is timed. A workload takes a trial on a new cluster, records its figures, and checks its result."""
