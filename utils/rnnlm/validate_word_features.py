#!/usr/bin/env python3
"""Checks a word_feats.txt against its features.txt."""

from run_step import run_step

run_step("validate-word-features")
