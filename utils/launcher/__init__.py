"""What run.pl, slurm.pl and queue.pl are made of. It needs only the standard library."""
