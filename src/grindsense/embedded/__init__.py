"""A model on a microcontroller: what it takes of flash and RAM, and its C."""
