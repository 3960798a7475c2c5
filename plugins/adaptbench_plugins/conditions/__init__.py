"""What happens to speech before a system hears it."""
