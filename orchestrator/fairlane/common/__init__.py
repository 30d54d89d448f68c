"""Small helpers that know nothing of Kafka or of studies."""
