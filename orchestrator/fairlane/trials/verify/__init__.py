"""What must hold before a trial's figures are trusted."""
