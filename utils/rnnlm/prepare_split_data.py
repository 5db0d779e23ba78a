#!/usr/bin/env python3
"""Deals a text directory's lines out to splits, as weights and word ids."""

from run_step import run_step

run_step("prepare-split-data")
