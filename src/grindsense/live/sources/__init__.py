"""Where live data comes from: files, folders, ports, brokers and simulators."""
