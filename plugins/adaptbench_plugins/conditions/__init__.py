"""What happens to speech before it reaches a system."""
