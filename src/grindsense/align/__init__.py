"""Putting channels and files on one clock."""
