"""Two runs side by side, and a study's runs over time."""
