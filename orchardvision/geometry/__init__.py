"""Cameras, boxes, masks and transforms."""
