"""What each kind of scenario does in a trial."""
