"""Scores, margins, reports and viewers."""
