"""The workstation's side of a robot: flashing, links, logs, identification and the twin."""
