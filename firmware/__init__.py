"""The firmware's sources: a portable core, two thin ports and the phone page."""
