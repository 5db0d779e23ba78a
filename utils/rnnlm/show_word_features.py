#!/usr/bin/env python3
"""Prints each word's features by name."""

from run_step import run_step

run_step("show-word-features")
