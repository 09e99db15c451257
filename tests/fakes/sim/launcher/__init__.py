"""Sets up a simulated machine around one command."""
