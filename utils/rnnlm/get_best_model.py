#!/usr/bin/env python3
"""Prints the number of the model that is best on the dev text."""

from run_step import run_step

run_step("get-best-model")
