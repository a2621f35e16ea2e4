"""Where estimates and alarms go: the dashboard, the terminal and a broker."""
