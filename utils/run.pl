#!/usr/bin/env python3
"""Runs jobs on this machine; docs/clusters.md has the details. The name is Kaldi's."""

from launcher.main import launch
from launcher.local import run_locally

launch(run_locally)
