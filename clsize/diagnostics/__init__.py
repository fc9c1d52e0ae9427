"""What the pytest plugin and `clsize run` put around the launch path.

Another device's limits, shuffled local sizes and the launch report are layers that exist only
while a session asks for them, so that other launches pay nothing.
"""
