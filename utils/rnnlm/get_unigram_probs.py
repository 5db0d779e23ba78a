#!/usr/bin/env python3
"""Prints each word's unigram probability in the weighted training text."""

from run_step import run_step

run_step("get-unigram-probs")
