"""Formats for other programs: tables, Markdown and JUnit."""
