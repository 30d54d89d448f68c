"""What held a client back, and what it cost the broker."""
