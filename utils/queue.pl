#!/usr/bin/env python3
"""Runs jobs through Grid Engine; docs/clusters.md has the details. The name is Kaldi's."""

from launcher.main import launch
from launcher.grid_engine import GridEngine

launch(GridEngine().run)
