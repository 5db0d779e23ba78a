#!/usr/bin/env python3
"""Prints word_feats.txt: each word's features and their values."""

from run_step import run_step

run_step("get-word-features")
