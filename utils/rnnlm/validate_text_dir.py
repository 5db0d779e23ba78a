#!/usr/bin/env python3
"""Checks a text directory."""

from run_step import run_step

run_step("validate-text-dir")
