"""The programs that run in fairlane's image."""
