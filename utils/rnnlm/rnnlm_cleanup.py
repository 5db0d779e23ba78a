#!/usr/bin/env python3
"""Deletes all but the latest or the best of a training directory's models."""

from run_step import run_step

run_step("cleanup")
