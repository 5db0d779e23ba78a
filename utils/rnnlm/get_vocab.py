#!/usr/bin/env python3
"""Prints a words.txt of all the words of a text directory, by falling count."""

from run_step import run_step

run_step("get-vocab")
