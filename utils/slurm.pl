#!/usr/bin/env python3
"""Runs jobs through Slurm; docs/clusters.md has the details. The name is Kaldi's."""

from launcher.main import launch
from launcher.slurm import Slurm

launch(Slurm().run)
