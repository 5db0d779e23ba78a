#!/usr/bin/env python3
"""Prints the dimension of a network's input and output."""

from run_step import run_step

run_step("get-embedding-dim")
