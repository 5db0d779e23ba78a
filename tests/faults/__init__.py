"""Kills, full disks, broken pipes, cut files and untidy files, tried on every program."""
