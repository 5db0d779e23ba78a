# shellcheck shell=bash
# How jobs are run: run.pl on this machine, or slurm.pl or queue.pl with options such as --mem 4G.
export train_cmd=run.pl
