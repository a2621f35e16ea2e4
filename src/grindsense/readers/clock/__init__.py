"""Time stamps: which column holds them, their order, their rate, and the rows that were lost."""
