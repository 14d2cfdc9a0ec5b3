"""A reader for each format of traces. ``io.traces.read`` picks among them."""
