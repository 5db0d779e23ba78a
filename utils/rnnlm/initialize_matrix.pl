#!/usr/bin/env perl
# Prints a Gaussian matrix in Kaldi's text form.
use strict;
use warnings;
use FindBin '$RealBin';

exec "$RealBin/internal/step.sh", 'initialize-matrix', @ARGV or die "$0: $!\n";
