"""What was done with a tool in the field: time, loads, activities and vibration exposure."""
