"""Cameras and masks: pure geometry."""
