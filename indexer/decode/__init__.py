"""Turns any ordinary image file into upright sRGB pixels."""
