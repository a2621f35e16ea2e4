"""What a user asks of a training run: the study, its file, and derived channels."""
