"""Every message that Tidebell publishes or reads, and the shape of what users define."""
