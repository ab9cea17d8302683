"""Turns false claims, and changed programs that give the model's answer, into findings."""
