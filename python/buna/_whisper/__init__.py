"""The command buna-whisper."""
