#!/usr/bin/env python3
"""Checks a features.txt."""

from run_step import run_step

run_step("validate-features")
