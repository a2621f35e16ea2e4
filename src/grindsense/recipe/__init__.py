"""The typed, frozen description of a pipeline, with a preset per task and method."""
