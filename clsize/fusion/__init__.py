"""Turns a long graph into a few kernels. Nothing here needs a device.

`schedule.py` has the steps in order: find loops, then in each part inline, group and write text.
"""
