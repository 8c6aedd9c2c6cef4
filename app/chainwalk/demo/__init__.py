"""The demo, and the reference modules that it runs against."""
