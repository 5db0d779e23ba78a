#!/usr/bin/env perl
# Prints a Gaussian matrix in Kaldi's text form.
use strict;
use warnings;
# FindBin is not in perl-base, which is all the Perl that a minimal Debian has.
use Cwd 'realpath';
use File::Basename 'dirname';

my $scripts = dirname(realpath($0));
exec "$scripts/internal/step.sh", 'initialize-matrix', @ARGV or die "$0: $!\n";
