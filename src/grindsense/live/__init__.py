"""A monitor on a stream: sources, alarms, the dashboard and recording."""
