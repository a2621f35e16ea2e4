"""Tool force, wheel wear, belt state and operator activity from cheap sensor logs."""
