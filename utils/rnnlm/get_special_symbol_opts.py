#!/usr/bin/env python3
"""Prints the ids of the special symbols in the words.txt on standard input, as options."""

from run_step import run_step

run_step("get-special-symbol-opts")
