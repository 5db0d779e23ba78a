#!/usr/bin/env python3
"""Prints features.txt: the features that words' embeddings are sums of."""

from run_step import run_step

run_step("choose-features")
