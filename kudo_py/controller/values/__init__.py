"""Reads and stores an Instance's secret, generated and external values."""
